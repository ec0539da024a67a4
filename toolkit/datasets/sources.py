"""Sort the paths that a user names into labelled cells and labelled fields."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from device_runtime.errors import SmearkitError
from toolkit.datasets.cells import TFDS_SOURCE, LabelledCell, holds_class_folders, load_cells
from toolkit.datasets.fields import LABELS_FILE, LabelledField, load_fields


def load_sources(sources: Sequence[str]) -> tuple[list[LabelledCell], list[LabelledField]]:
    cell_sources: list[str] = []
    folders: dict[Path, Path] = {}
    for source in sources:
        path = Path(source)
        if source != TFDS_SOURCE and not path.exists():
            raise SmearkitError(f"{source}: no such file or folder")
        if path.name == LABELS_FILE:
            path = path.parent
        if not (path / LABELS_FILE).exists() and holds_class_folders(source):
            cell_sources.append(source)
        else:
            folders[path.resolve()] = path
    for name, count in Counter(folder.name for folder in folders).items():
        if count > 1:
            raise SmearkitError(f"{name}: two folders of fields have this name; rename one")
    fields = [field for _, folder in sorted(folders.items()) for field in load_fields(folder)]
    return load_cells(cell_sources), sorted(fields, key=lambda field: field.laboratory)
