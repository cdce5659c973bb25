"""The front door for tables in memory."""

import os
from collections.abc import Mapping, Sequence
from typing import TypeVar

from evenfold.asked import SizeLike
from evenfold.errors import SplitError
from evenfold.options import TOLERANCE, ColumnsLike, check_options
from evenfold.result import FrameSplit, Split
from evenfold.schemes.choose import assign
from evenfold.tables.frames import as_frame, library_of
from evenfold.tables.roles import gather
from evenfold.tables.table import Table

T = TypeVar("T")


def split(
    data: T,
    *,
    test: SizeLike | None = None,
    val: SizeLike | None = None,
    train: SizeLike | None = None,
    parts: Mapping[str, SizeLike] | None = None,
    folds: int | ColumnsLike | None = None,
    repeats: int = 1,
    pin: Mapping[str, Mapping[str, object]] | None = None,
    stratify: ColumnsLike | None = None,
    bins: int | Sequence[float] | str | None = None,
    tag_separator: str | None = None,
    key: ColumnsLike | None = None,
    group: ColumnsLike | None = None,
    link: ColumnsLike | None = None,
    duplicates: str | None = None,
    exact: bool = False,
    similar: ColumnsLike | None = None,
    threshold: float | None = None,
    pairs: object = None,
    place: ColumnsLike | None = None,
    block: float | str | None = None,
    buffer: float | str | None = None,
    tolerance: float = TOLERANCE,
    stable: bool = False,
    hash: str | None = None,
    lock: str | os.PathLike[str] | None = None,
    frozen: bool = False,
    on_conflict: str | None = None,
    time: ColumnsLike | None = None,
    time_format: str | None = None,
    until: ColumnsLike | None = None,
    gap: SizeLike | None = None,
    window: SizeLike | None = None,
    horizon: SizeLike | None = None,
    step: SizeLike | None = None,
    forward: bool = True,
    per: ColumnsLike | None = None,
    group_share: float | str | None = None,
    seed: int = 0,
) -> Split[T]:
    """Give every row of `data` one part, and return the parts in the type that came in.

    Wherever a column is named, an array or series with one value for each row does too.

    Args:
        data: A pandas, Polars, PyArrow, DuckDB, Hugging Face or Spark table; a NumPy array, sparse matrix, tensor or
            list; a PyTorch `Dataset`; or a tuple or dict of arrays.
        test: A share (0.2, "20%") or a number of rows; with `time`, also a duration or a start. Default 0.2.
        val: The same, for a validation part.
        train: Takes the rest by default. Alone, it leaves the rest to test; beside other sizes, `unused`.
        parts: More held-out parts, such as `{"calib": 0.1}`.
        folds: Divides train into this many folds, or into one for each value of this column; see `Split.cv`.
        repeats: Deals the folds this many times over the same train part.
        pin: Rows that must be in a part, such as `{"test": {"site": ["E"]}}`.
        stratify: Columns to balance: classes, numbers, 0/1 labels, lists of tags, or a matrix of counts.
        bins: For numbers: a count of quantile bins, inner edges, or "classes". Rarely needed.
        tag_separator: Reads a text column as tags.
        key: The columns that together identify a row. Row order then does not matter.
        group: The columns whose rows stay together, such as a patient.
        link: More columns; rows that share a value in any one of them stay together too.
        duplicates: By default copies stay together. "together" joins coincidences too, and "apart" joins none.
        exact: Compares groups, links and rows as typed, where letter case has meaning.
        similar: Texts, vectors, bit fingerprints or images. Rows that are alike in it never cross.
        threshold: How alike they must be. The default suits the kind of column.
        pairs: Ties that another tool found: a table or file with two columns of keys, or of positions.
        place: Two columns, x then y.
        block: The side of the blocks that stay whole. With a unit, as in "50km", the place is longitude and latitude.
        buffer: No row is fitted on within this distance of a tested row.
        tolerance: The relative error at which a search for balance stops. 0 puts balance before fairness to groups.
        stable: Decides each row from its group, or else its key, alone.
        hash: "md5" or "crc32", for test sets made as in *Hands-On Machine Learning*.
        lock: A file that remembers who went where.
        frozen: Refuses a lock that is missing, or a row that it does not know.
        on_conflict: "train" sends rows to train that join units which are locked apart.
        time: Orders the parts by this column instead of at random.
        time_format: A `strftime` pattern, for text that could be read in two ways.
        until: The column that says when each row's label is known.
        gap: A duration left unused before each later part.
        window: A duration that makes time folds slide instead of grow.
        horizon: The duration that each time fold validates on.
        step: The duration between those spans. Default: the horizon.
        forward: False fits each time fold on both sides of its span.
        per: With `time`, sizes, gaps and folds apply inside each value of this column.
        group_share: With `time` and `group`, the share of groups that each later part takes. Default 0.2.
        seed: A whole number.

    Returns:
        A `Split`, which unpacks as train, val, named parts and test.

    Raises:
        SplitError: If the request cannot be met. It says why, and what to do.

    >>> train, test = split(list("abcdefghij"), test=0.2, stratify=[0, 1] * 5)
    >>> len(train), len(test)
    (8, 2)
    """
    options = check_options(**{name: value for name, value in locals().items() if name != "data"})
    if library_of(data) == "pyspark":
        from evenfold.spark import split_on_spark

        return split_on_spark(data, options)
    frame = as_frame(data)
    inputs = gather(frame, options)
    if options.lock is None:
        return FrameSplit(frame, assign(inputs, options), inputs)
    from evenfold.lock.turn import lock_turn

    with lock_turn(options.lock) as turn:
        assignment = assign(inputs, options, turn)
    return FrameSplit(frame, assignment, inputs)


def adopt(
    parts: Mapping[str, object],
    *,
    lock: str | os.PathLike[str],
    key: ColumnsLike | None = None,
    group: ColumnsLike | None = None,
    link: ColumnsLike | None = None,
    exact: bool = False,
    seed: int = 0,
) -> dict[str, int]:
    """Make a lock from a split that another tool made, so that `split(..., lock=...)` keeps it.

    Args:
        parts: Maps "train", "test" and any other names to tables or files.
        lock: The file to write. It must not exist.
        key: The columns that together identify a row.
        group: The columns whose rows belong together.
        link: More columns whose values must stay on one side.
        exact: Compares groups and links as typed.
        seed: The seed that later splits will use.

    Returns:
        The number of rows in each part.

    >>> old = {"train": [{"id": 1}, {"id": 2}, {"id": 3}], "test": [{"id": 4}]}
    >>> adopt(old, key="id", lock="old.lock")
    {'train': 3, 'test': 1}
    """
    from evenfold.lock.adoption import adopt_tables

    if not isinstance(parts, Mapping) or not lock:
        raise SplitError("adopting needs named parts and a lock", 'write adopt({"train": a, "test": b}, lock=...)')
    tables = {name: as_table(data) for name, data in parts.items()}
    if key is None and group is None and any(table.compared for table in tables.values()):
        key, group = "path", "group"  # Folders of files, with the ids that splitting one uses.
    options = check_options(key=key, group=group, link=link, exact=exact, lock=lock, seed=seed)
    return adopt_tables(tables, options)


def as_table(data: object) -> Table:
    """Wrap a table in memory, or open a path."""
    if isinstance(data, str | os.PathLike):
        from evenfold.tables.opening import open_source

        return open_source([data])
    return data if isinstance(data, Table) else as_frame(data)
