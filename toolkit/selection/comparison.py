"""Compare selection methods by cross-validation. Each selects inside the training fold."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn.feature_selection import RFE, f_classif, mutual_info_classif
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.preprocessing import StandardScaler
from tqdm import tqdm

from device_runtime.array_types import Array
from toolkit.evaluation.metrics import cell_metrics
from toolkit.selection.congruent import CongruentFeatureSelector

METHODS = ("congruent", "anova", "mutual_information", "recursive", "random")
_classifier = partial(LogisticRegression, max_iter=2000, tol=1e-3)


@dataclass(frozen=True)
class Protocol:
    counts: Sequence[int] = (8, 16, 32, 64, 128)
    folds: int = 10
    selection_cells: int = 3000  # Every method selects on the same sample of the training fold.
    elimination_step: int = 8
    seed: int = 0


def compare_methods(
    features: Array, labels: Array, groups: Array, protocol: Protocol
) -> dict[str, Any]:
    """Mean figures for each method and count, and how often congruent chose each feature."""
    counts = sorted({k for k in protocol.counts if k < features.shape[1]}, reverse=True)
    rng = np.random.default_rng(protocol.seed)
    scores: dict[tuple[str, int], Array] = defaultdict(lambda: np.empty(len(labels)))
    seconds = defaultdict(list)
    chosen = {k: np.zeros(features.shape[1], int) for k in counts}
    folds = StratifiedGroupKFold(protocol.folds, shuffle=True, random_state=protocol.seed)
    splits = list(folds.split(features, labels, groups))
    for training, test in tqdm(splits, desc="folds"):
        scaled = StandardScaler().fit(features[training]).transform(features)
        sample = rng.permutation(training)[: protocol.selection_cells]
        data = scaled[sample], labels[sample], groups[sample]
        selections = [("all", np.arange(features.shape[1]), 0.0)]
        for method in METHODS:
            selections += [(method, *one) for one in _select(method, *data, counts, protocol, rng)]
        for method, columns, took in selections:
            model = _classifier().fit(scaled[np.ix_(training, columns)], labels[training])
            scores[method, len(columns)][test] = model.predict_proba(scaled[np.ix_(test, columns)])[
                :, 1
            ]
            seconds[method, len(columns)].append(took)
            if method == "congruent":
                chosen[len(columns)][columns] += 1

    rows = []
    for (method, k), pooled in scores.items():
        figures = cell_metrics(labels, pooled, 0.5)
        by_fold = [np.mean((pooled[test] >= 0.5) == labels[test]) for _, test in splits]
        rows.append(
            {
                "method": method,
                "k": k,
                "accuracy": figures.accuracy,
                "accuracy_error": float(np.std(by_fold, ddof=1) / np.sqrt(len(splits))),
                "precision": float(labels[pooled >= 0.5].sum() / max(1, np.sum(pooled >= 0.5))),
                "mean_error": float(np.abs(pooled - labels).mean()),
                "seconds": float(np.mean(seconds[method, k])),
            }
        )
    # One feature at a time is too slow for every fold, so it is timed on the last alone.
    singly = _eliminate(data[0], data[1], counts, step=1)
    return {
        "rows": rows,
        "seconds_eliminating_singly": {len(columns): took for columns, took in singly},
        "times_chosen": {k: times.tolist() for k, times in chosen.items()},
    }


def _select(
    method: str,
    features: Array,
    labels: Array,
    groups: Array,
    counts: list[int],
    protocol: Protocol,
    rng: np.random.Generator,
) -> Iterator[tuple[Array, float]]:
    """For each count, the columns and the processor seconds that selecting them takes."""
    if method == "recursive":
        yield from _eliminate(features, labels, counts, protocol.elimination_step)
        return
    if method == "congruent":
        for k in counts:
            start = time.process_time()
            selector = CongruentFeatureSelector(k, random_state=protocol.seed)
            yield selector.fit(features, labels, groups).order_, time.process_time() - start
        return
    start = time.process_time()
    merit = np.zeros(features.shape[1])
    varies = np.ptp(features, axis=0) > 0
    if method == "anova":
        merit[varies] = f_classif(features[:, varies], labels)[0]
    elif method == "mutual_information":
        merit = mutual_info_classif(features, labels, random_state=protocol.seed)
    else:
        merit = rng.random(len(merit))
    took = time.process_time() - start
    yield from ((np.argsort(-merit)[:k], took) for k in counts)


def _eliminate(
    features: Array, labels: Array, counts: list[int], step: int
) -> Iterator[tuple[Array, float]]:
    columns, took = np.arange(features.shape[1]), 0.0
    for k in counts:
        start = time.process_time()
        elimination = RFE(_classifier(), n_features_to_select=k, step=step)
        columns = columns[elimination.fit(features[:, columns], labels).support_]
        took += time.process_time() - start
        yield columns, took
