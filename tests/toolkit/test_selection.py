import json
import tracemalloc

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from tests.support.commands import succeeds
from tests.support.drawn_data import write_cells
from toolkit.selection import CongruentFeatureSelector, TextureDescriber


def problem(rows=600):
    """Columns 0 and 1 each tell part of the class; the other eight are noise."""
    rng = np.random.default_rng(0)
    labels = np.arange(rows) % 2
    features = rng.normal(size=(rows, 10))
    features[:, :2] += labels[:, None] * (2, 1.2)
    return features, labels


def test_it_is_a_scikit_learn_estimator():
    results = check_estimator(CongruentFeatureSelector(k=2), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


def test_constant_and_duplicated_columns_come_last():
    features, labels = problem()
    features = np.column_stack([features, np.full(len(labels), 0.1), 3 - 2 * features[:, 0]])
    order = CongruentFeatureSelector(k=12).fit(features, labels).order_.tolist()
    assert order[0] in (0, 11)
    assert order[1] == 1
    assert set(order[-2:]) == {10, 11 - order[0]}


def test_a_feature_that_works_for_one_patient_only_ranks_below_a_steady_one():
    features, labels = problem(1000)
    patients = np.arange(1000) // 200
    features[:, 0] = features[:, 2] + 0.7 * labels
    features[:, 1] = features[:, 3] + 9 * (labels - 0.5) * (patients == 0)
    assert CongruentFeatureSelector(k=1).fit(
        features[:, [0, 1, 4, 5]], labels, patients
    ).order_.tolist() == [0]


def test_it_takes_groups_in_a_pipeline():
    features, labels = problem()
    pipeline = make_pipeline(CongruentFeatureSelector(k=2), LogisticRegression())
    pipeline.fit(features, labels, congruentfeatureselector__groups=np.arange(600) // 30)
    assert pipeline[0].get_support(indices=True).tolist() == [0, 1]


def test_no_array_holds_every_pair_of_images():
    features, labels = problem(12_000)
    tracemalloc.start()
    CongruentFeatureSelector(k=2, max_images=600).fit(features, labels)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 12_000**2


def test_a_spot_changes_the_description_of_its_own_region_most():
    plain = np.full((96, 96, 3), 180, np.uint8)
    spotted = plain.copy()
    spotted[58:66, 58:66] = 90
    describer = TextureDescriber()
    first, second = describer.fit_transform([plain, spotted])
    assert len(first) == len(describer.get_feature_names_out()) == 12 * 17
    assert np.abs(second - first).reshape(12, 17).sum(axis=1).argmax() == 3


def test_the_select_command_compares_every_method(tmp_path):
    cells = write_cells(tmp_path / "cells", patients=6, each=6)
    succeeds(
        "select",
        "--data",
        cells,
        "--on",
        "texture",
        "--features",
        12,
        "--folds",
        3,
        "--out",
        tmp_path,
    )
    rows = json.loads((tmp_path / "selection.json").read_text())["sets"]["texture"]["rows"]
    accuracy = {row["method"]: row["accuracy"] for row in rows}
    assert accuracy.keys() == {
        "all",
        "congruent",
        "anova",
        "mutual_information",
        "recursive",
        "random",
    }
    assert accuracy["congruent"] == pytest.approx(1, abs=0.2)
    assert (tmp_path / "selection.html").read_text().count("data:image/png") == 2
