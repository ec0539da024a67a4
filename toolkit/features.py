"""Compute cells' features once, and keep them so that an interrupted run resumes."""

import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing

import numpy as np
from tqdm import tqdm

from device_runtime.array_types import Array
from device_runtime.model.preprocessing import Preprocessing
from device_runtime.system.files import cache_dir
from device_runtime.system.threads import map_ahead
from toolkit.datasets.cells import LabelledCell

_BATCH = 4


def cached_features(
    cells: Sequence[LabelledCell],
    preprocessing: Preprocessing,
    extract: Callable[[Array], Array],
    extractor_id: str,
) -> Array:
    """Float32 features (cells, features). `extractor_id` must change whenever `extract` does."""

    def rows_by_digest(batch: list[LabelledCell]) -> dict[str, bytes]:
        rows = extract(preprocessing([cell.pixels() for cell in batch])).astype("<f4")
        return {cell.digest: row.tobytes() for cell, row in zip(batch, rows, strict=True)}

    path = cache_dir() / "features" / f"{extractor_id}-{preprocessing.method}.sqlite"
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path, timeout=60)) as store:
        store.execute("CREATE TABLE IF NOT EXISTS features (cell TEXT PRIMARY KEY, row BLOB)")
        known = dict(store.execute("SELECT cell, row FROM features"))
        missing = [cell for cell in cells if cell.digest not in known]
        done = len(cells) - len(missing)
        batches = [missing[start : start + _BATCH] for start in range(0, len(missing), _BATCH)]
        with tqdm(
            desc="features", total=len(cells), initial=done, unit="cell", mininterval=2
        ) as bar:
            for new in map_ahead(rows_by_digest, batches):
                with store:
                    store.executemany("INSERT OR REPLACE INTO features VALUES (?, ?)", new.items())
                known |= new
                bar.update(len(new))
    return np.stack([np.frombuffer(known[cell.digest], "<f4") for cell in cells])
