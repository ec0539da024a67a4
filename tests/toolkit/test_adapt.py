import shutil

import pytest

from device_runtime.model.bundle import load_bundle
from tests.formats.examples import V1
from tests.support.adapting import read_slide
from tests.support.commands import json_of, refusal, smearkit, succeeds
from tests.support.drawn_data import write_cells, write_coco
from tests.support.stations import station


@pytest.fixture
def dull(reviewed_station):
    return "--bundle", reviewed_station / "dull.zip"


@pytest.fixture(scope="module")
def adapted(reviewed_station, tmp_path_factory):
    out = tmp_path_factory.mktemp("adapted") / "adapted.zip"
    bundle = "--bundle", reviewed_station / "dull.zip"
    assert "Parasites flagged: " in succeeds(
        "adapt", reviewed_station / "backup.zip", "--out", out, *bundle
    )
    return out


@pytest.fixture(scope="module")
def laboratory(tmp_path_factory):
    return write_coco(tmp_path_factory.mktemp("fields") / "lab", count=9, step=3)


def test_a_backup_given_twice_and_its_data_folder_teach_the_same(
    reviewed_station, adapted, dull, tmp_path
):
    for sources in ["backup.zip", "backup.zip"], ["data"]:
        paths = (reviewed_station / name for name in sources)
        made = json_of("adapt", *paths, "--out", tmp_path / "again.zip", *dull)
        assert made["bundle"] == load_bundle(adapted).name
        assert made["adaptation"]["parent"] == load_bundle(dull[1]).identity


def test_evaluate_shows_the_gain_on_other_slides_with_a_paired_interval(adapted, dull, laboratory):
    result = json_of("evaluate", laboratory, *dull, "--bundle", adapted)
    old, new = (one["laboratories"]["lab"] for one in result["bundles"])
    [compared] = result["differences"]
    assert (compared["data"], compared["slides"]) == ("lab", 3)
    for name, one in compared["measures"].items():
        assert one["difference"] == pytest.approx(new[name] - old[name])
        assert one["interval"][0] <= one["difference"] <= one["interval"][1]
    assert new["sensitivity"] > old["sensitivity"] + 0.1


def test_evaluate_takes_a_backups_verdicts_as_truth(reviewed_station, adapted, dull):
    backup = reviewed_station / "backup.zip"
    result = json_of("evaluate", backup, *dull, "--bundle", adapted, "--bundle", V1 / "bundle.zip")
    old, new, first = result["bundles"]
    assert (old["seen_in_training"]["slides"], new["seen_in_training"]["slides"]) == (0, 4)
    promised = load_bundle(adapted).manifest.adaptation.before.sensitivity
    assert old["reviewed"]["sensitivity"] == pytest.approx(promised, abs=0.15)
    assert new["reviewed"]["sensitivity"] > old["reviewed"]["sensitivity"]
    assert first["reviewed"]["sensitivity_at_15"] > 0.7
    assert "all of it was used" in refusal("evaluate", backup, "--bundle", adapted, "--unseen")


def test_labelled_fields_serve_as_well_and_are_then_known_as_seen(dull, laboratory, tmp_path):
    made = json_of("adapt", laboratory, "--out", tmp_path / "a.zip", *dull)["adaptation"]
    assert made["slides"] == ["lab/slide0", "lab/slide1", "lab/slide2"]
    assert made["after"]["sensitivity"] > made["before"]["sensitivity"]
    assert "all of it was used" in refusal(
        "evaluate", laboratory, "--bundle", tmp_path / "a.zip", "--unseen"
    )


def test_drawn_voided_and_unsure_cells_are_left_out(reviewed_station, adapted, dull, tmp_path):
    data = shutil.copytree(reviewed_station / "data", tmp_path / "data")
    with station(data, load_bundle(dull[1]), camera="demo") as operator:
        read_slide(operator, 10, verdicts=("parasite", "not_parasite"))
        operator.do(f"{operator.path}/void", reason="a trainee's")
        read_slide(operator, 11, verdicts=("unsure", "unsure"))
        operator.start("drawn")
        operator.do(f"{operator.path}/capture")
        operator.review(lambda cell: "parasite")
    result = smearkit("adapt", data, "--out", tmp_path / "a.zip", *dull)
    assert "Slides left out: 3." in result.stderr
    assert (tmp_path / "a.zip").read_bytes() == adapted.read_bytes()


def test_reversed_verdicts_write_nothing(bundle, tmp_path):
    with station(tmp_path / "data", bundle) as operator:
        for seed in range(4):
            read_slide(operator, seed, verdicts=("parasite", "not_parasite"))
    (out := tmp_path / "a.zip").write_bytes(b"earlier")
    assert "careless or reversed" in refusal("adapt", tmp_path / "data", "--out", out)
    assert out.read_bytes() == b"earlier"


def test_what_cannot_be_adapted_or_learnt_from_is_named(reviewed_station, dull, tmp_path):
    out, backup = ("--out", tmp_path / "a.zip"), reviewed_station / "backup.zip"
    assert "no reference features" in refusal("adapt", backup, *out, "--bundle", V1 / "bundle.zip")
    assert "More judged cells needed" in refusal("adapt", V1 / "backup.zip", *out)
    assert "needs whole fields" in refusal("adapt", write_cells(tmp_path / "cells", 1), *out)
    assert "is an input too" in refusal("adapt", backup, "--out", backup)
    assert "is an input too" in refusal("adapt", backup, "--out", dull[1], *dull)
    assert not (tmp_path / "a.zip").exists()
