"""Random weights in the layouts of the pretrained files, so that no default test downloads."""

import numpy as np
from safetensors.numpy import save_file


def write_narrow_efficientnet(path):
    rng, tensors = np.random.default_rng(0), {}

    def add(name, norm, *shape):
        deviation = np.prod(shape[1:]) ** -0.5
        tensors[f"{name}.weight"] = rng.normal(0, deviation, shape).astype(np.float32)
        for key, value in (("weight", 1), ("bias", 0.1), ("running_mean", 0), ("running_var", 1)):
            tensors[f"{norm}.{key}"] = np.full(shape[0], value, np.float32)

    add("conv_stem", "bn1", 8, 3, 3, 3)
    add("blocks.0.0.conv_dw", "blocks.0.0.bn1", 8, 1, 3, 3)
    add("blocks.0.0.conv_pw", "blocks.0.0.bn2", 8, 8, 1, 1)
    for number in ("1.0", "1.1", "2.0", "2.1", "3.0", "3.1", "3.2", "4.0"):
        block = f"blocks.{number}"
        add(f"{block}.conv_pw", f"{block}.bn1", 8, 8, 1, 1)
        add(f"{block}.conv_dw", f"{block}.bn2", 8, 1, 3, 3)
        add(f"{block}.conv_pwl", f"{block}.bn3", 8, 8, 1, 1)
    save_file(tensors, path)
    return path
