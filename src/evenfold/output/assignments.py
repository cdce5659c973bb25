"""Who went where, as one small table to join in a database."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from evenfold.core.sizes import TRAIN, UNUSED, VAL
from evenfold.disk import checksum, is_same_file, replacing
from evenfold.errors import SplitError, option
from evenfold.output.plan import check_added_names, check_fold_count
from evenfold.schemes.assignment import Assignment
from evenfold.tables.roles import Inputs

_CSV, _PARQUET = (".csv",), (".parquet", ".pq")
_PART, _ROW = "part", "row"


def check_assignments_path(path: Path, inputs: Sequence[Path]) -> None:
    """Refuse a name that says no format, or that is an input's."""
    if path.suffix.lower() not in (*_CSV, *_PARQUET) or path.is_dir():
        raise SplitError(
            f"{option('assignments', str(path))} names no CSV or Parquet file", "end it in .csv or .parquet"
        )
    if any(
        is_same_file(path, each) or (each.is_dir() and path.resolve().is_relative_to(each.resolve())) for each in inputs
    ):
        raise SplitError(f"`{path}` is the input, or lies in it", f"give {option('assignments')} another file")


def assignments_table(assignment: Assignment, inputs: Inputs, column: str | None) -> pl.DataFrame:
    """Return each row's key or number, its part and its fold. Rows that share a key make one line."""
    keys = [each.series().alias(each.name) for each in inputs.key] or [
        pl.int_range(inputs.rows, eager=True).alias(_ROW)
    ]
    if inputs.table.compared:  # A folder's paths start with `./`, to keep them from being read as numbers.
        keys = [key.str.strip_prefix("./") for key in keys]
    added = [pl.Series(column or _PART, assignment.layout.cell_parts).gather(assignment.cells)]
    if not assignment.resamples.numbers_suffice:
        check_fold_count(assignment)
        in_train, words = assignment.mask(TRAIN), pl.Series([None, TRAIN, VAL])
        for number, (fit, validate) in enumerate(assignment.resamples):
            codes = np.zeros(inputs.rows, np.uint8)
            codes[in_train] = fit + 2 * validate
            added.append(words.gather(codes).alias(f"fold{number}"))
    elif assignment.layout.folds:
        added.append(pl.Series("fold", assignment.folds(), pl.Int32))
    check_added_names([each.name for each in added], [key.name for key in keys])
    table = pl.DataFrame([*keys, *added])
    return table.unique(maintain_order=True) if inputs.key else table


def write_assignments(
    path: Path, table: pl.DataFrame, force: bool, may_grow: bool, last_step: Callable[[], None]
) -> bool:
    """Write the file, and say whether it changed. `last_step` runs just before it takes its place.

    With `may_grow`, it replaces earlier assignments in which no row has another part.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    is_csv = path.suffix.lower() in _CSV
    with replacing(path) as draft:
        with draft.open("wb") as file:
            (table.write_csv if is_csv else table.write_parquet)(file)
        changed = not path.exists() or checksum(path) != checksum(draft)
        if changed and path.exists() and not force and not (may_grow and _continues(path, draft, is_csv)):
            raise SplitError(
                f"`{path}` holds another split, or something else",
                f"move it away, or give {option('assignments')} another file",
            )
        last_step()
    return changed


def _continues(old: Path, new: Path, is_csv: bool) -> bool:
    """Say whether a file holds assignments of the same kind, none of whose keys has since left train."""
    try:
        before, after = (_read(path, is_csv) for path in (old, new))
    except pl.exceptions.PolarsError:
        return False
    *keys, part = (name for name in after.columns if not re.fullmatch(r"fold\d*", name))
    if before.columns != after.columns[: before.width] or part not in before.columns:
        return False
    both = before.select(*keys, part).join(after.select(*keys, part), keys, suffix=" now")
    return (
        keys == [_ROW]
        or both.filter((pl.col(part) == TRAIN) & ~pl.col(f"{part} now").is_in([TRAIN, UNUSED])).is_empty()
    )


def _read(path: Path, is_csv: bool) -> pl.DataFrame:
    with path.open("rb") as file:
        return pl.read_csv(file, infer_schema=False) if is_csv else pl.read_parquet(file).cast(pl.String)
