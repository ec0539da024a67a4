from toolkit.datasets.fields import Label
from toolkit.datasets.matching import match_labels


def match_boxes(found, wanted):
    """The wanted box that each found one stands for, one to one."""
    labels = [Label("uninfected", tuple(box)) for box in wanted]
    return {cell: label for label, cell in match_labels(found, labels).items()}
