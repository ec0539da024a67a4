"""Turn a fitted scikit-learn head into what a bundle stores: pure Python, or arrays."""

import ast
import io
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import m2cgen
import numpy as np
from scipy.special import expit, logit
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from device_runtime.array_types import Array
from device_runtime.errors import SmearkitError

_MAX_TREE_DEPTH = 95  # Python refuses more than 100 levels of indentation.


class ExportError(SmearkitError):
    """Raised when a run cannot become a bundle that scores as the run does."""


@dataclass(frozen=True)
class StoredHead:
    """`kind` is one that `device_runtime.model.head.load_head` knows."""

    kind: str
    file: str
    content: bytes


def reference_scores(estimator: Any, features: Array) -> Array:
    """scikit-learn's outputs, shaped as a head's. An SVM's margin goes through the logistic."""
    features = features.astype(np.float64)
    if isinstance(estimator, SVC):
        return expit(estimator.decision_function(features))
    chances = estimator.predict_proba(features)
    return chances[:, 1] if chances.shape[1] == 2 else chances


def transpile(estimator: Any) -> StoredHead:
    if type(estimator) not in _WRITERS:
        supported = ", ".join(kind.__name__ for kind in _WRITERS)
        raise ExportError(f"{type(estimator).__name__} cannot be exported; only {supported} can")
    return _WRITERS[type(estimator)](estimator)


@contextmanager
def _deep_recursion() -> Iterator[None]:
    """m2cgen walks a sum of 512 terms recursively."""
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, 6000))
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)


def _functions(models: Sequence[Any], edit: ast.NodeTransformer | None = None) -> list[str]:
    """m2cgen's function for each model, with `edit` applied to its syntax tree."""
    if any(hasattr(model, "tree_") and model.get_depth() > _MAX_TREE_DEPTH for model in models):
        raise ExportError(f"a tree is over {_MAX_TREE_DEPTH} levels deep, which Python cannot nest")
    functions = []
    with _deep_recursion():
        for number, model in enumerate(models):
            text = m2cgen.export_to_python(model, indent=1, function_name=f"term_{number}")
            functions.append(_source(edit.visit(ast.parse(text))) if edit else text)
    return functions


def _source(module: ast.Module) -> str:
    """Indented by one space, as m2cgen was asked to: deep trees would be mostly spaces."""
    lines = ast.unparse(module).splitlines()
    return "".join(f"{line.replace(4 * ' ', ' ')}\n" for line in lines)


class _SecondClass(ast.NodeTransformer):
    """Each leaf of a classifier's tree lists both classes' shares. The second is the score."""

    def visit_List(self, node: ast.List) -> ast.expr:
        _, parasitized = node.elts
        return parasitized


class _Scaled(ast.NodeTransformer):
    def __init__(self, factor: float) -> None:
        self._factor = factor

    def visit_Return(self, node: ast.Return) -> ast.Return:
        assert node.value
        return ast.Return(ast.BinOp(node.value, ast.Mult(), ast.Constant(self._factor)))


def _python(kind: str, functions: list[str]) -> StoredHead:
    return StoredHead(kind, "head.py", "".join(functions).encode())


def _logistic(estimator: Any) -> StoredHead:
    if len(estimator.classes_) == 2:
        return _python("logit_sum", _functions([estimator]))
    lines = [LinearRegression() for _ in estimator.classes_]  # One function for each class's logit.
    for line, weights, intercept in zip(lines, estimator.coef_, estimator.intercept_, strict=True):
        line.coef_, line.intercept_ = weights, intercept
    return _python("softmax", _functions(lines))


def _forest(estimator: Any) -> StoredHead:
    return _python("vote_mean", _functions(estimator.estimators_, _SecondClass()))


def _boosting(estimator: Any) -> StoredHead:
    """m2cgen lacks the ensemble but serves its stages, so scale each and add the prior."""
    stages = _functions(estimator.estimators_[:, 0], _Scaled(float(estimator.learning_rate)))
    prior = float(logit(estimator.init_.class_prior_[1]))
    return _python("logit_sum", [f"def prior_0(input):\n return {prior!r}\n", *stages])


def _arrays(kind: str, **arrays: Any) -> StoredHead:
    file = io.BytesIO()
    np.savez(file, **arrays)
    return StoredHead(kind, "head.npz", file.getvalue())


def _svm(estimator: Any) -> StoredHead:
    return _arrays(
        "svm",
        vectors=estimator.support_vectors_.astype(np.float32),
        weights=estimator.dual_coef_[0],
        intercept=estimator.intercept_[0],
        gamma=estimator._gamma,
    )


def _knn(estimator: Any) -> StoredHead:
    vectors, labels = estimator._fit_X.astype(np.float32), estimator._y.astype(np.uint8)
    return _arrays("knn", vectors=vectors, labels=labels, neighbours=estimator.n_neighbors)


_WRITERS: dict[type, Callable[[Any], StoredHead]] = {
    LogisticRegression: _logistic,
    RandomForestClassifier: _forest,
    GradientBoostingClassifier: _boosting,
    SVC: _svm,
    KNeighborsClassifier: _knn,
}
