"""Sort the paths that a user names into labelled cells, labelled fields and crops of parasites."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from device_runtime.errors import SmearkitError
from toolkit.datasets.cells import CLASS_FOLDERS, TFDS_SOURCE, load_cells
from toolkit.datasets.class_folders import holds_classes
from toolkit.datasets.fields import LABELS_FILE, load_fields
from toolkit.datasets.parasites import STAGES, ParasiteCrop, load_parasites
from toolkit.datasets.splits import Part


def load_sources(sources: Sequence[str]) -> Part:
    cell_sources: list[str] = []
    parasites: list[ParasiteCrop] = []
    folders: dict[Path, Path] = {}
    for source in sources:
        path = Path(source)
        if source != TFDS_SOURCE and not path.exists():
            raise SmearkitError(f"{source}: no such file or folder")
        if path.name == LABELS_FILE:
            path = path.parent
        if (path / LABELS_FILE).exists():
            folders[path.resolve()] = path
        elif source == TFDS_SOURCE or holds_classes(path, CLASS_FOLDERS):
            cell_sources.append(source)
        elif holds_classes(path, STAGES):
            parasites += load_parasites(path)
        elif path.is_dir():
            folders[path.resolve()] = path
        else:
            raise SmearkitError(f"{source}: no pictures in folders named Parasitized or Uninfected")
    for name, count in Counter(folder.name for folder in folders).items():
        if count > 1:
            raise SmearkitError(f"{name}: two folders of fields have this name; rename one")
    fields = [field for _, folder in sorted(folders.items()) for field in load_fields(folder)]
    return Part(
        load_cells(cell_sources),
        sorted(fields, key=lambda field: field.laboratory),
        sorted(parasites, key=lambda crop: crop.source),
    )
