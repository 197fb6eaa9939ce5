"""Scikit-learn's own checks. They feed tables of numbers, so each row is first written as a text."""

import numpy as np
import pytest
from sklearn.utils import ClassifierTags
from sklearn.utils.estimator_checks import estimator_checks_generator

from uneven import Annotations, Classifier

WORDS = ["awful", "bad", "poor", "fine", "good", "great"]
OTHERS = ["the", "film", "day", "person", "place", "city"]
CANNOT_APPLY = {
    "check_methods_subset_invariance": "an encoder's float32 rounding depends on the batch, by more than 1e-7",
    "check_estimator_sparse_tag": "texts are never a sparse matrix",
    "check_estimator_sparse_array": "texts are never a sparse matrix",
    "check_estimator_sparse_matrix": "texts are never a sparse matrix",
}


def as_texts(X):
    rows = np.digitize(np.asarray(X, dtype=float), [-1, -0.5, 0, 0.5, 1])
    return [" ".join(WORDS[at] if column % 2 else OTHERS[at] for column, at in enumerate(row)) for row in rows]


class OnRows(Classifier):
    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.estimator_type, tags.classifier_tags, tags.no_validation = "classifier", ClassifierTags(), True
        tags.input_tags.string = tags.input_tags.one_d_array = False
        return tags

    def fit(self, X, y=None):
        return super().fit(as_texts(X), y)

    def predictions(self, X, **options):
        return super().predictions(X if isinstance(X, Annotations) else as_texts(X), **options)

    def score(self, X, y=None):
        return super().score(as_texts(X), y)


def name_of(check):
    return getattr(check, "func", check).__name__


CHECKS = [check for _, check in estimator_checks_generator(OnRows()) if name_of(check) not in CANNOT_APPLY]


@pytest.mark.parametrize("check", CHECKS, ids=name_of)
def test_a_check_passes(check, encoder):
    check(OnRows(encoder=encoder, method="frozen"))
