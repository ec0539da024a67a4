"""Pictures and their pixels: illumination, outlines, cropping, sharpness. Knows no model."""
