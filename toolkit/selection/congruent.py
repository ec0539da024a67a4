"""One precise reading of Anjum et al.'s Congruent Feature Selection Method."""

from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.preprocessing import normalize
from sklearn.utils import check_consistent_length, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from device_runtime.array_types import Array

_BLOCK = 256
_RIDGE = 0.02  # Keeps a feature that the chosen ones nearly explain from winning on noise.


class CongruentFeatureSelector(SelectorMixin, BaseEstimator):
    """Select the features that agree among similar images of a class, and differ across classes.

    docs/selection.md gives the algorithm, and says which parts are the paper's.

    Parameters
    ----------
    k : the number of features to keep, or all if there are fewer.
    n_neighbors : how many of its most correlated images, of each kind, an image is compared with.
    n_folds : the number of folds of patients over which a feature must be stable.
    max_images : at most this many images are compared, each with all the stored ones.
    random_state : chooses those images and the folds.

    Attributes
    ----------
    order_ : the indices of the selected features, most congruent first.
    congruency_ : each one's congruency when it was selected.
    """

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}

    def __init__(
        self,
        k: int = 10,
        *,
        n_neighbors: int = 20,
        n_folds: int = 5,
        max_images: int = 6000,
        random_state: int | None = 0,
    ) -> None:
        self.k = k
        self.n_neighbors = n_neighbors
        self.n_folds = n_folds
        self.max_images = max_images
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:  # noqa: N803
        """`groups` names each row's patient. An image is never compared with its own patient's."""
        for name in ("k", "n_neighbors", "n_folds", "max_images"):
            if not isinstance(value := getattr(self, name), Integral) or int(value) < 1:
                raise ValueError(f"{name} must be a positive integer, not {value!r}")
        features, y = validate_data(self, X, y, dtype=np.float64, ensure_min_samples=2)
        check_classification_targets(y)
        check_consistent_length(features, groups)
        classes = np.unique(y, return_inverse=True)[1]
        if not classes.any():
            raise ValueError("selection needs at least two classes, and y has 1 class")
        patients = (
            np.arange(len(y)) if groups is None else np.unique(groups, return_inverse=True)[1]
        )

        rng = check_random_state(self.random_state)
        images = np.sort(rng.permutation(len(y))[: self.max_images])
        fold_of = (rng.permutation(patients.max() + 1) % self.n_folds)[patients[images]]
        varies = np.ptp(features, axis=0) > 0
        features = (features - features.mean(axis=0)) / np.where(
            varies, features.std(axis=0), np.inf
        )
        to_same, to_other = self._differences(
            features.astype(np.float32), classes, patients, images
        )
        contrasts = [
            [
                _mean((to_other - to_same)[(fold_of == fold) & (classes[images] == label)])
                for fold in np.unique(fold_of)
            ]
            for label in range(classes.max() + 1)
        ]
        self.order_, self.congruency_ = _select(
            np.array(contrasts), to_same, features, varies, self.k
        )
        return self

    def _differences(
        self, features: Array, classes: Array, patients: Array, images: Array
    ) -> tuple[Array, Array]:
        """Each image minus the mean of its most correlated ones, of its class and of the others."""
        directions = normalize(features)
        count = min(self.n_neighbors, len(features))
        differences = np.zeros((2, len(images), features.shape[1]))
        for start in range(0, len(images), _BLOCK):  # Blocks keep memory linear in the images.
            block = images[start : start + _BLOCK]
            correlation = directions[block] @ directions.T
            strangers = patients[block, None] != patients
            same_class = classes[block, None] == classes
            for kind, allowed in enumerate((same_class, ~same_class)):
                # A class that only one patient has can be compared only within that patient.
                others = allowed & strangers
                usable = np.where(others.any(axis=1, keepdims=True), others, allowed)
                nearest = np.argpartition(np.where(usable, -correlation, 2), count - 1)[:, :count]
                weights = normalize(np.take_along_axis(usable, nearest, axis=1), norm="l1")
                means = np.einsum("in,inf->if", weights, features[nearest])
                differences[kind, start : start + _BLOCK] = features[block] - means
        return differences[0], differences[1]

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.order_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _mean(rows: Array) -> Array:
    return rows.sum(axis=0) / max(1, len(rows))


def _select(
    contrasts: Array, disagreement: Array, features: Array, varies: Array, k: int
) -> tuple[Array, Array]:
    """Take the most congruent feature, remove what it explains from the rest, and repeat.

    `contrasts` is (classes, folds, features) and `disagreement` (images, features).
    """
    count = min(k, len(varies))
    variance = np.mean(disagreement**2, axis=0) + _RIDGE
    factors = np.zeros((count, len(varies)))  # A Cholesky factor, grown by a row at each step.
    free, informative = np.ones_like(varies), varies.copy()
    order, congruencies = [], []
    for step in range(count):
        steady = contrasts.mean(axis=1) ** 2 - contrasts.var(axis=1) / contrasts.shape[1]
        congruency = np.where(informative, steady.sum(axis=0).clip(0) / variance, -1)
        best = int(np.argmax(np.where(free, congruency, -2)))
        order.append(best)
        congruencies.append(max(0, congruency[best]))
        free[best] = False
        informative &= np.abs(features[:, best] @ features) / len(features) < 1 - 1e-9
        covariance = disagreement[:, best] @ disagreement / len(disagreement)
        factors[step] = (covariance - factors[:step, best] @ factors[:step]) / np.sqrt(
            variance[best]
        )
        contrasts = contrasts - contrasts[..., best, None] * factors[step] / np.sqrt(variance[best])
        variance = np.maximum(variance - factors[step] ** 2, _RIDGE)
    return np.array(order), np.array(congruencies)
