"""Sort the paths that a user names into thick fields, patches, and crops of parasites."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from device_runtime.errors import SmearkitError
from toolkit.datasets.class_folders import holds_classes
from toolkit.datasets.fields import LabelledField
from toolkit.datasets.label_formats.classes import Meaning
from toolkit.datasets.parasites import ParasiteCrop
from toolkit.datasets.patches import PATCH_FOLDERS, Patch, load_patches
from toolkit.datasets.series import in_short_runs
from toolkit.datasets.sources import load_sources


@dataclass(frozen=True)
class ThickData:
    fields: list[LabelledField]
    patches: list[Patch]
    crops: list[ParasiteCrop]


def load_thick_sources(
    sources: Sequence[str],
    negatives: Sequence[Path] = (),
    classes: Mapping[str, Meaning] | None = None,
) -> ThickData:
    paths = [Path(source) for source in sources]
    patches = [
        path
        for path in paths
        if path.exists() and path.suffix.lower() != ".json" and holds_classes(path, PATCH_FOLDERS)
    ]
    rest = load_sources([str(path) for path in paths if path not in patches], negatives, classes)
    if rest.cells:
        raise SmearkitError(f"{rest.cells[0].source}: holds red cells, and a thick film has none")
    if thin := next((one for one in rest.fields if one.of("uninfected")), None):
        raise SmearkitError(f"{thin.path.parent}: has labelled red cells, so it is a thin film")
    return ThickData(
        in_short_runs(rest.fields),
        [patch for path in patches for patch in load_patches(path)],
        rest.parasites,
    )
