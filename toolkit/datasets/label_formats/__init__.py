"""Read boxes as labelling tools export them: COCO, Pascal VOC and YOLO."""
