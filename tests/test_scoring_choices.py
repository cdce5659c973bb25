"""The metric that is chosen, or refused, for what users commonly pass."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score

from evenfold import SplitError, evaluate, score

X = np.random.default_rng(0).normal(size=(60, 2))
SICK = X[:, 0] > 0


@pytest.mark.parametrize("classes", [2, 3])
def test_classes_spelled_as_text_meet_labels_that_are_numbers(classes):
    labels = np.arange(60) % classes
    result = score(labels.astype(str), np.r_[labels[:45], (labels[45:] + 1) % classes])
    assert (result.scoring, result.mean) == ("accuracy", 0.75)


@pytest.mark.parametrize(
    ("y", "scoring", "hint"),
    [
        (np.where(SICK, "sick", "well"), "f1", "y == 'well'"),
        (np.arange(60) % 3, "recall", "recall_macro"),
        (SICK, f1_score, "make_scorer"),
        (SICK, lambda truth, predicted: 0.5, "make_scorer"),
    ],
)
def test_a_metric_that_cannot_apply_is_refused_with_a_way_out(y, scoring, hint):
    with pytest.raises(SplitError) as refusal:
        evaluate(LogisticRegression(), X, y, scoring=scoring)
    assert hint in refusal.value.hint


def test_true_is_the_positive_class():
    assert evaluate(LogisticRegression(), X, SICK, scoring="f1").mean > 0.8
