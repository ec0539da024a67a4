"""The paper's five classifiers, with its settings and its results."""

from typing import Any

from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

PUBLISHED = {
    "logistic": (93.27, 93.39, 93.27, 93.26),
    "boosting": (92.22, 92.32, 92.22, 92.21),
    "forest": (91.09, 91.17, 91.09, 91.09),
    "svm": (90.71, 91.04, 90.71, 90.69),
    "knn": (83.85, 85.22, 83.85, 83.69),
}
"""Accuracy, precision, recall and F1 in percent, on all 27,558 NIH cells."""


def new_head(name: str, seed: int) -> Any:
    return {
        "logistic": LogisticRegression(solver="liblinear", max_iter=1000, random_state=seed),
        "boosting": GradientBoostingClassifier(
            n_estimators=100, learning_rate=0.1, random_state=seed
        ),
        "forest": RandomForestClassifier(n_estimators=100, n_jobs=-1, random_state=seed),
        "svm": SVC(kernel="rbf", C=1),
        "knn": KNeighborsClassifier(n_neighbors=5, metric="euclidean"),
    }[name]
