import functools
import hashlib
import http.server
import json
import shutil
import threading
from pathlib import Path

import numpy as np
import pytest

from device_runtime.errors import SmearkitError
from tests.support.drawn_data import write_cells, write_coco
from toolkit.datasets.cells import LabelledCell, load_cells
from toolkit.datasets.fields import load_fields, negative_fields
from toolkit.datasets.nih import fetch_nih_cells
from toolkit.datasets.splits import Part, divide, split_cells
from toolkit.recipes.paper.extractor import calibration_cells


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_cells(tmp_path_factory.mktemp("cells") / "cell_images", patients=12, each=2)


def named(*names):
    return [
        LabelledCell(name, number % 2 == 0, bytes([number])) for number, name in enumerate(names)
    ]


def test_a_messy_zip_gives_the_same_cells_as_a_clean_folder(folder, tmp_path):
    messy = tmp_path / "messy/cell_images"
    shutil.copytree(folder, messy)
    shutil.copytree(folder, messy / "cell_images")
    (messy / "Parasitized").rename(messy / "PARASITIZED")
    for name in ("Thumbs.db", "._C1_cell.png"):
        (messy / "Uninfected" / name).write_text("no picture")
    archive = shutil.make_archive(tmp_path / "nih", "zip", messy.parent)
    clean, other = (
        [(c.digest, c.parasitized, c.patient) for c in load_cells([str(s)])]
        for s in (folder, archive)
    )
    assert other == clean
    assert len(clean) == 48


@pytest.mark.parametrize(
    ("name", "patient"),
    [
        ("C47P8thin_Original_cell_1.png", "C47"),
        ("C47P8thinOriginal_cell_2.png", "C47"),
        ("C4ThinF_1.png", "C4"),
        ("cell_1.png", None),
    ],
)
def test_patient_ids(name, patient):
    assert named(name)[0].patient == patient


def test_no_patient_is_in_two_parts_and_calibration_sees_only_training_cells(folder):
    cells = load_cells([str(folder)])
    parts, method = divide(Part(cells, []), "patient", 0)
    patients = [patient for part in parts.values() for patient in part.describe().patients]
    assert (method, len(patients), len(set(patients))) == ("by patient", 12, 12)
    chosen = calibration_cells(cells, 0)
    assert set(chosen) <= set(parts["training"].cells)
    assert len(set(chosen)) == len(chosen)
    assert {cell.parasitized for cell in chosen} == {True, False}


def test_cells_with_no_ids_are_split_at_random_and_say_so():
    assert (
        "no patient ids"
        in split_cells(named(*(f"{n}.png" for n in range(40))), "patient", 0).method
    )
    with pytest.raises(SmearkitError, match="needs 5 patients"):
        split_cells(named("C1_a.png", "C1_b.png", "C2_a.png"), "patient", 0)


def test_fields_fall_into_runs_of_consecutive_numbers(tmp_path):
    for number in (*range(100, 110), *range(200, 250)):
        (tmp_path / f"IMG_{number}.jpg").touch()
    _, sizes = np.unique([field.run for field in negative_fields(tmp_path)], return_counts=True)
    assert sizes.tolist() == [10, 25, 25]


def test_labels_are_never_silently_ignored(tmp_path):
    folder = write_coco(tmp_path / "lab", count=1)
    coco = json.loads((folder / "labels.json").read_text())
    (folder / "labels.json").write_text(
        json.dumps(coco).replace("parasitized", "Parasitised"), "utf-8-sig"
    )
    assert len(load_fields(folder)[0].boxes("parasitized")) > 0
    (folder / "labels.json").rename(folder / "annotations.json")
    assert len(load_fields(folder)[0].boxes("parasitized")) > 0
    (folder / "annotations.json").write_text(json.dumps(coco).replace("parasitized", "speck"))
    with pytest.raises(SmearkitError, match="unknown classes: 'speck'"):
        load_fields(folder)


def test_the_download_is_checked_cached_and_explained_when_offline(tmp_path, monkeypatch):
    monkeypatch.setenv("SMEARKIT_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (tmp_path / "cells.zip").write_bytes(b"cells")
    digest = hashlib.sha256(b"cells").hexdigest()
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        url = f"http://127.0.0.1:{server.server_port}/cells.zip"
        try:
            with pytest.raises(SmearkitError, match="checksum"):
                fetch_nih_cells(url, "0" * 64)
            assert list((tmp_path / "cache").iterdir()) == []
            path = fetch_nih_cells(url, digest)
        finally:
            server.shutdown()
    assert fetch_nih_cells(url, digest).read_bytes() == b"cells"
    path.unlink()
    with pytest.raises(SmearkitError, match=r"offline.*--data"):
        fetch_nih_cells(url, digest)


@pytest.mark.filterwarnings("ignore")  # tensorflow-datasets leaves files open.
def test_tensorflow_datasets_own_builder_gives_the_right_labels(folder, tmp_path, monkeypatch):
    import tensorflow_datasets as tfds

    monkeypatch.setenv("TFDS_DATA_DIR", str(tmp_path))
    monkeypatch.setattr(tfds.core.utils.gcs_utils, "_is_gcs_disabled", True)
    monkeypatch.setattr(
        tfds.download.DownloadManager, "download_and_extract", lambda *_: Path(folder).parent
    )
    cells = load_cells(["tfds:malaria"])
    expected = {(cell.digest, cell.parasitized) for cell in load_cells([str(folder)])}
    assert {(cell.digest, cell.parasitized) for cell in cells} == expected
    assert {cell.patient for cell in cells} == {None}
