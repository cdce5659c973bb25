"""scikit-learn's splitters, faster and for more input. Its other names import from here too.

With an integer seed or a `RandomState` they give scikit-learn's very rows. A NumPy `Generator`, and input that
scikit-learn would refuse, are split by evenfold's own methods.
"""

from typing import Any

import sklearn.model_selection

from evenfold.model_selection.bootstrap import Bootstrap
from evenfold.model_selection.exhaustive import LeaveOneGroupOut, LeaveOneOut, LeavePGroupsOut, LeavePOut
from evenfold.model_selection.fixed import PredefinedSplit, TimeSeriesSplit
from evenfold.model_selection.folds import GroupKFold, KFold, StratifiedGroupKFold, StratifiedKFold
from evenfold.model_selection.holdouts import (
    GroupShuffleSplit,
    ShuffleSplit,
    StratifiedGroupShuffleSplit,
    StratifiedShuffleSplit,
    train_test_split,
)
from evenfold.model_selection.repeated import RepeatedKFold, RepeatedStratifiedGroupKFold, RepeatedStratifiedKFold
from evenfold.model_selection.validation import cross_val_predict, cross_val_score, cross_validate

__all__ = [
    "Bootstrap",
    "GroupKFold",
    "GroupShuffleSplit",
    "KFold",
    "LeaveOneGroupOut",
    "LeaveOneOut",
    "LeavePGroupsOut",
    "LeavePOut",
    "PredefinedSplit",
    "RepeatedKFold",
    "RepeatedStratifiedGroupKFold",
    "RepeatedStratifiedKFold",
    "ShuffleSplit",
    "StratifiedGroupKFold",
    "StratifiedGroupShuffleSplit",
    "StratifiedKFold",
    "StratifiedShuffleSplit",
    "TimeSeriesSplit",
    "cross_val_predict",
    "cross_val_score",
    "cross_validate",
    "train_test_split",
]


def __getattr__(name: str) -> Any:
    if name in sklearn.model_selection.__all__:
        return getattr(sklearn.model_selection, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
