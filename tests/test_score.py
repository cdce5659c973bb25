import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import expit, softmax
from sklearn import metrics

from evenfold import SplitError, score

RANDOM = np.random.default_rng(0)
Y = RANDOM.integers(0, 2, 200)
LOGITS = 2.0 * Y - 1 + RANDOM.normal(size=200)
CHANCES = expit(LOGITS)
WORDS = np.array(["ham", "spam"])
KINDS = RANDOM.integers(0, 3, 200)
MATRIX = np.eye(3)[KINDS] + RANDOM.normal(size=(200, 3))


@pytest.mark.parametrize(
    "y, predictions, scoring, name, expected",
    [
        (Y, CHANCES > 0.5, None, "accuracy", np.mean((CHANCES > 0.5) == Y)),
        (Y, CHANCES, "accuracy", "accuracy", np.mean((CHANCES > 0.5) == Y)),
        (pl.Series(Y == 1), list(LOGITS), None, "roc_auc", metrics.roc_auc_score(Y, LOGITS)),
        (Y, LOGITS.round(), None, "roc_auc", metrics.roc_auc_score(Y, LOGITS.round())),
        (WORDS[Y], np.c_[1 - CHANCES, CHANCES], "neg_log_loss", "neg_log_loss", -metrics.log_loss(Y, CHANCES)),
        (Y, CHANCES[:, None], "neg_brier_score", "neg_brier_score", -metrics.brier_score_loss(Y, CHANCES)),
        (WORDS[Y], WORDS[1 * (LOGITS > 0)], "f1", "f1", metrics.f1_score(Y, LOGITS > 0)),
        (Y + 1, 1 + (LOGITS > 0), "recall", "recall", metrics.recall_score(Y + 1, 1 + (LOGITS > 0))),
        (2**60 + Y, 2**60 + (LOGITS > 0), None, "accuracy", np.mean((LOGITS > 0) == Y)),
        (Y, KINDS, "accuracy", "accuracy", np.mean(Y == KINDS)),
        (KINDS, MATRIX, None, "accuracy", np.mean(MATRIX.argmax(axis=1) == KINDS)),
        (np.eye(3)[KINDS], MATRIX.tolist(), None, "accuracy", np.mean(MATRIX.argmax(axis=1) == KINDS)),
        (
            KINDS,
            softmax(MATRIX, 1),
            "roc_auc_ovr",
            "roc_auc_ovr",
            metrics.roc_auc_score(KINDS, softmax(MATRIX, 1), multi_class="ovr"),
        ),
        (
            np.array(list("cab"))[KINDS],
            pd.DataFrame(MATRIX, columns=list("cab")),
            None,
            "accuracy",
            np.mean(MATRIX.argmax(axis=1) == KINDS),
        ),
        (
            MATRIX > 0,
            expit(MATRIX + Y[:, None]),
            "f1_macro",
            "f1_macro",
            metrics.f1_score(MATRIX > 0, MATRIX + Y[:, None] > 0, average="macro"),
        ),
        (MATRIX > 0, MATRIX + Y[:, None], None, "roc_auc", metrics.roc_auc_score(MATRIX > 0, MATRIX + Y[:, None])),
        (KINDS, KINDS + LOGITS / 9, None, "r2", metrics.r2_score(KINDS, KINDS + LOGITS / 9)),
        (LOGITS, CHANCES, metrics.mean_absolute_error, "mean_absolute_error", np.abs(LOGITS - CHANCES).mean()),
        (pd.Series(LOGITS), CHANCES, lambda y, p: (y - p).abs().mean(), "<lambda>", np.abs(LOGITS - CHANCES).mean()),
    ],
)
def test_predictions_in_any_usual_form_get_scikit_learns_score(y, predictions, scoring, name, expected):
    result = score(y, predictions, scoring=scoring)
    assert (result.scoring, result.mean) == (name, pytest.approx(expected))
    assert result.interval[0] < result.mean < result.interval[1]


def test_the_positive_class_is_named_and_can_be_chosen():
    assert "`spam` is taken as the positive class" in repr(score(WORDS[Y], CHANCES))
    for name in ("roc_auc", "f1", "neg_log_loss"):
        chosen = score(WORDS[Y], 1 - CHANCES, positive="ham", scoring=name)
        assert chosen.mean == pytest.approx(score(1 - Y, 1 - CHANCES, scoring=name).mean) and not chosen.notes


@pytest.mark.parametrize("predictions", [CHANCES > 0.5, np.c_[1 - CHANCES, CHANCES], np.c_[-LOGITS, LOGITS]])
@pytest.mark.parametrize("positive", [0, False, "False", "0"])
def test_the_other_class_can_be_positive_in_any_form(predictions, positive):
    expected = metrics.recall_score(Y, LOGITS > 0, pos_label=0)
    assert score(Y == 1, predictions, scoring="recall", positive=positive).mean == pytest.approx(expected)


def test_few_positives_and_stray_labels_are_mentioned():
    assert "`1` has only 4 tested rows" in repr(score(np.arange(200) < 4, CHANCES))
    assert "such as `Spam`" in repr(score(WORDS[Y], np.where(Y, "Spam", "ham")))


def test_a_loss_of_ones_own_ranks_the_lowest_first():
    for scoring in (metrics.mean_squared_error, lambda y, p: np.abs(y - p).mean(), "neg_mean_squared_error"):
        result = score(LOGITS, {"far": LOGITS + 2 * CHANCES, "near": LOGITS + CHANCES / 9}, scoring=scoring)
        assert result.best == "near" and result.differences[0].mean > 0
    assert result.plot() and result["near"].plot()


@pytest.mark.parametrize(
    "y, predictions, more, message",
    [
        (Y, CHANCES[:5], {}, "5 values for 200 rows"),
        (Y, np.where(Y, np.nan, 0.3), {}, "missing or not finite in row 0"),
        (["a", None], ["a", "b"], {}, "missing"),
        (Y, pd.DataFrame({"old": CHANCES, "new": CHANCES}), {}, "each column is a model"),
        (LOGITS, pd.DataFrame({"old": CHANCES, "new": CHANCES}), {}, "each column is a model"),
        ([], [], {}, "no rows"),
        (Y, LOGITS, {"scoring": "accuracy"}, "needs labels or probabilities"),
        (Y, LOGITS, {"scoring": "neg_log_loss"}, "needs probabilities"),
        (WORDS[Y], np.where(Y, "yes", "no"), {}, "no label"),
        (KINDS, KINDS, {"scoring": "f1"}, "f1_macro"),
        (Y, MATRIX[:, :1].repeat(2, 1)[:, :, None], {}, "not a table"),
        (LOGITS, LOGITS, {"scoring": "accuracy"}, "measurements"),
        (np.ones(200), CHANCES, {}, "every class"),
        (Y, CHANCES, {"positive": "cat"}, "one of two classes"),
        (Y, CHANCES, {"scoring": "auc"}, "roc_auc"),
        (Y, CHANCES, {"groups": "patient"}, "takes values"),
        (Y, CHANCES, {"sample_weight": -CHANCES}, "from 0 up"),
        (pd.Series(Y), pd.Series(CHANCES).sort_values(), {}, "another order"),
    ],
)
def test_what_cannot_be_scored_is_refused(y, predictions, more, message):
    with pytest.raises(SplitError, match=message):
        score(y, predictions, **more)


def test_the_command_gives_what_the_function_does(cli):
    patients = [f"{'pP'[row % 2]}{row // 20}" for row in range(200)]
    table = pd.DataFrame({"sick": Y == 1, "new": CHANCES, "old": RANDOM.random(200), "patient": patients})
    table.to_csv("results.csv", sep=";", decimal=",", index=False)
    flags = "score", "results.csv", "--truth", "sick", "--predicted", "new", "--group", "patient"
    expected = score(Y, CHANCES, groups=np.arange(200) // 20)
    assert json.loads(cli(*flags, "--json").stdout)["interval"] == pytest.approx(expected.interval)
    shown = cli(*flags, "--predicted", "old", "--scoring", "roc_auc").stdout
    assert "new is better than old" in shown and "Only 10 groups" in shown
    assert "--scoring r3" in cli(*flags, "--scoring", "r3", status=2).stderr
