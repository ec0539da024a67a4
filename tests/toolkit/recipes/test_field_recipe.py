import io
import json
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest

from device_runtime.errors import SmearkitError
from device_runtime.imaging.illumination import lit_view
from device_runtime.imaging.relative_light import relative_light
from device_runtime.model.bundle import REFERENCE, open_bundle
from device_runtime.model.cell_table import CellTable
from device_runtime.model.preprocessing import surrounding_density
from device_runtime.model.thin.suspects import surroundings_of
from tests.support.commands import json_of, refusal, succeeds
from tests.support.drawn_data import write_cells, write_coco
from tests.support.weights import write_narrow_efficientnet
from toolkit.datasets.cells import load_cells
from toolkit.datasets.fields import load_fields
from toolkit.recipes.field import recipe
from toolkit.recipes.field.classes import CellClass
from toolkit.recipes.field.close_look import build_close_look, paired_loss, turned
from toolkit.recipes.field.diet import grafts
from toolkit.recipes.field.diet.composing import RING, Composer, Diet
from toolkit.recipes.field.diet.examples import Examples, as_targets
from toolkit.recipes.field.diet.specimens import Kind, field_specimens, lone_specimens
from toolkit.recipes.field.finder import lessons
from toolkit.recipes.field.finder.scenes import DIAMETER
from toolkit.recipes.field.threshold import choose_threshold
from toolkit.runs import Run


@pytest.fixture(scope="module")
def cells(tmp_path_factory):
    return write_cells(tmp_path_factory.mktemp("cells"), patients=10, each=5)


@pytest.fixture(scope="module")
def laboratory(tmp_path_factory):
    return write_coco(tmp_path_factory.mktemp("fields") / "north", count=5)


def test_the_recipe_runs_through_and_keeps_its_parts_apart(
    cells, laboratory, tmp_path, monkeypatch
):
    monkeypatch.setattr(recipe, "laboratory_folds", lambda _: [("south",)])
    south, run = shutil.copytree(laboratory, tmp_path / "south"), tmp_path / "run"
    weights = write_narrow_efficientnet(tmp_path / "weights.safetensors")
    options = ("--effort", 0.001, "--weights", weights, "--out", run)
    assert "south, left out" in succeeds("train", "--data", cells, laboratory, south, *options)

    metrics = json.loads((run / "metrics.json").read_text())
    assert [len(part["runs"]) for part in metrics["data"].values()] == [8, 0, 2]
    assert (metrics["laboratories"]["north"]["fields"], metrics["left_out"]["south"]["fields"]) == (
        1,
        5,
    )
    short = Run(run / "left-out/south").metrics()
    assert {name.split("/")[0] for part in short.data.values() for name in part.runs} == {"north"}

    assert "would miss malaria" in refusal("export", run, "--out", tmp_path / "b.zip")
    assert not (tmp_path / "b.zip").exists()
    (tmp_path / "b.zip").write_bytes(Run(run).bundle())
    unseen = json_of("evaluate", cells, "--bundle", tmp_path / "b.zip", "--unseen")["cells"]
    assert unseen["confusion"] == metrics["heads"]["logistic"]["confusion"]
    bundle = open_bundle(io.BytesIO(Run(run).bundle()))
    assert bundle.manifest.thin_rules
    assert bundle.finder.diameter == DIAMETER
    known = CellTable.decode(bundle.members[REFERENCE])
    assert known.parasites[known.groups == "single cells"].any()
    assert np.sum(known.groups == "single cells") == sum(
        metrics["data"][part]["cells"] for part in ("training", "validation")
    )
    classes = bundle.scorer.judge([load_cells([str(cells)])[0].pixels()]).classes
    assert (classes.shape, classes.sum()) == ((1, len(CellClass)), pytest.approx(1))


def test_every_laboratory_is_left_out_once_and_those_with_parasites_apart(laboratory):
    infected = load_fields(laboratory)[0]
    fields = [
        type(infected)(infected.path, name, name, infected.labels if name in "bdf" else [])
        for name in "abcdefg"
    ]
    assert recipe.laboratory_folds(fields) == [("b", "a", "g"), ("d", "c"), ("f", "e")]
    assert recipe.laboratory_folds(fields[:2]) == []


def test_labels_reach_their_cells_and_every_kind_of_example_can_be_made(cells, laboratory, bundle):
    fields = load_fields(laboratory)
    specimens = field_specimens(fields, bundle.finder)
    assert len(specimens[Kind.INFECTED]) == sum(len(one.of("parasitized")) for one in fields)
    for kind, parasitized in ((Kind.INFECTED, True), (Kind.HEALTHY, False)):
        close_ups = [
            one.surroundings[np.array([one.index])].close_ups(80) for one in specimens[kind]
        ]
        darkest = [surrounding_density(one)[0, 20:60, 20:60, 1].min() for one in close_ups]
        assert (np.median(darkest) < -1.2) == parasitized

    diet = Diet(specimens | lone_specimens(load_cells([str(cells)])), [])
    close_ups, truths = Examples(diet, 0).batch(600)
    assert np.isfinite(surrounding_density(close_ups)).all()
    assert {kind for truth in truths for kind in truth.classes} == set(CellClass)
    assert 0.4 < np.mean([truth.parasitized for truth in truths]) < 0.6
    assert np.array_equal(Examples(diet, 0).batch(600)[0].pixels, close_ups.pixels)


def test_a_bulging_ring_lies_at_the_rim_and_is_no_brighter_than_glass(cells, monkeypatch):
    make = Composer(Diet(lone_specimens(load_cells([str(cells)])), []), np.random.default_rng(0))
    host = make.host()
    host.density = host.density.clip(0)
    monkeypatch.setattr(make, "host", lambda: replace(host, density=host.density.copy()))
    densities = np.array([make.with_bulging_ring().density[..., 1] for _ in range(30)])
    added = (densities - host.density[..., 1]).clip(0)
    beyond_rim = (added * (1 - grafts.within(host.rays)[..., 1])).sum() / added.sum()
    assert 0.5 < beyond_rim < 0.9
    assert densities.min() >= 0


def test_the_finder_is_taught_on_what_the_device_will_show_it(bundle, infected):
    found = bundle.finder(view := lit_view(infected.pixels))
    middle = np.linalg.norm(found.outlines.centres - (400, 300), axis=1).argmin()
    notebook = lessons.Notebook(skipped=0)
    notebook.show(surroundings_of(view, found, found.outlines)[np.array([middle])].close_ups(80))
    notebook.answer(np.zeros((1, len(CellClass))))
    zoom = DIAMETER / found.diameter
    light = cv2.LUT(*relative_light(view, (round(800 * zoom), round(600 * zoom)), (0, 0, 0, 0)))
    centre = found.outlines.centres[middle] * zoom - 0.5
    on_device = cv2.getRectSubPix(light, (lessons.SIDE, lessons.SIDE), centre.tolist())
    in_training = notebook.lessons().inputs[0] / lessons.LEVELS
    assert np.abs(in_training - on_device).mean() < 0.25 * on_device.std()


def test_a_square_has_eight_different_symmetries():
    square = np.arange(4).reshape(1, 2, 2, 1)
    assert (turned(square, 0) == square).all()
    assert len({turned(square, symmetry).tobytes() for symmetry in range(8)}) == 8


def test_it_costs_more_when_a_cell_and_its_turned_copy_disagree():
    def loss(*odds):
        logits = np.zeros((4, len(CellClass)), np.float32)
        logits[:, CellClass.RING] = odds
        return float(paired_loss(logits, *as_targets([RING] * 4)))

    assert loss(1, 6, 6, 1) > loss(1, 6, 1, 6) + 1


def test_other_weights_are_refused(tmp_path):
    (tmp_path / "other.safetensors").write_bytes(b"something else")
    with pytest.raises(SmearkitError, match="not weights in the layout"):
        build_close_look(tmp_path / "other.safetensors")


def test_the_threshold_keeps_the_rings_unless_that_breaks_the_false_flag_budget():
    labels, spread = np.arange(4000) < 2000, np.linspace(0, 1, 2000, endpoint=False)
    apart = np.concatenate([0.6 + 0.4 * spread, 0.5 * spread])
    assert np.mean(apart[labels] >= choose_threshold(labels, apart, [])) == pytest.approx(0.85)
    mixed = np.concatenate([spread, spread])
    assert np.sum(mixed[~labels] >= choose_threshold(labels, mixed, [])) == 15
