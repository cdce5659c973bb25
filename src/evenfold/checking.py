"""The front door for checking a split, whoever made it."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from evenfold.asked import SizeLike
from evenfold.audit import request
from evenfold.audit.findings import Audit
from evenfold.audit.request import Names
from evenfold.audit.run import Auditor, Terms
from evenfold.audit.stacking import Matching, Stacker
from evenfold.core.arrays import IntArray
from evenfold.disk import os_errors_refused
from evenfold.errors import SplitError, counted, option
from evenfold.options import Options
from evenfold.output.cleaned import check_cleanable, write_without
from evenfold.parts import Parts, divide, in_order, open_named, open_parts
from evenfold.report.result import Report, report_of
from evenfold.schemes.resamples import NO_FOLDS, Resample, Resamples
from evenfold.tables.arrays import names_array, with_arrays
from evenfold.tables.files.source import Reading
from evenfold.tables.opening import open_source
from evenfold.tables.table import Table
from evenfold.values.column import Column


def check(
    parts: Any,
    *,
    part: str | None = None,
    on: Names | Mapping[str, Names] | None = None,
    ignore: Names | None = None,
    target: Names | None = None,
    tag_separator: str | None = None,
    key: Names | None = None,
    group: Names | None = None,
    link: Names | None = None,
    exact: bool | None = None,
    duplicates: str | None = None,
    similar: Names | None = None,
    threshold: float | None = None,
    pairs: object = None,
    place: Names | None = None,
    block: float | str | None = None,
    buffer: float | str | None = None,
    time: str | int | None = None,
    time_format: str | None = None,
    until: str | int | None = None,
    gap: SizeLike | None = None,
    per: Names | None = None,
    allow_duplicates: float | int | str | None = None,
    fail_on: str | Sequence[str] = (),
    leaks_only: bool = False,
    clean: str | os.PathLike[str] | None = None,
    **reading: Any,
) -> Report:
    """Look for leaks and drift between the parts of a split.

    Args:
        parts: A dict of each part's table or path; a list of files; a split's folder, which brings the options that
            it was made with; or, with `part`, one table or file.
        part: The column that names each row's part.
        on: The only columns by which rows are compared, or a dict of them by part if their names differ. A text in
            them also fails if it stands inside a longer one of an earlier part.
        ignore: Columns that no check looks at.
        target: The columns to predict. Copies may differ in them, and later parts may lack them.
        tag_separator: Reads a text target as tags.
        key: The columns that identify a row. No key may be in two parts.
        group: The columns that name an entity, such as a patient. None may be in two parts.
        link: More columns, none of whose values may be in two parts.
        exact: Compare groups, links and rows as typed, letter case and all.
        duplicates: "together" fails all equal rows, coincidences too. "apart" only warns of copies.
        similar: Texts, vectors, fingerprints or images, no two of which may be alike across parts.
        threshold: How alike they must be to fail. The default suits the column.
        pairs: Ties that another tool found: a table or file with two columns of keys, or of row numbers.
        place: Two columns, x or longitude first.
        block: No block of this side, such as "50km", may be in two parts.
        buffer: No row may be this near a row of another part.
        time: A column in which each part must start after the one before it ends.
        time_format: A `strftime` pattern, for text that could be read in two ways.
        until: When each row's label is known, which must also be before the next part starts.
        gap: The duration that must lie between parts.
        per: Order need only hold inside each value of these columns.
        allow_duplicates: The share (0.001, "0.1%") or number of a part's rows that may be copied or contained.
        fail_on: Kinds of warning that should fail too, such as "hidden_group"; or "all".
        leaks_only: Run only the checks that can fail, which is faster.
        clean: A new folder, in which to write the parts' files again without the training rows that leak.
        **reading: How files are read, such as `separator` or `encoding`; see docs/files.md.

    Raises:
        SplitError: If the parts cannot be read or compared. A leak is no error: see `Report.ok`.

    >>> train = [{"text": "Where is my new card?"}, {"text": "How do I top up?"}]
    >>> check({"train": train, "test": [{"text": "where is  my new card?"}]}).verdict
    'This split leaks: duplicate'
    """
    given = {name: value for name, value in locals().items() if name in (*request.COLUMN_OPTIONS, *request.SETTINGS)}
    given = {name: value for name, value in (given | {"stratify": target}).items() if value is not None}
    terms = Terms(request.allowance(allow_duplicates, duplicates), request.failing_kinds(fail_on), bool(leaks_only))
    with os_errors_refused():
        opened = _open(parts, part, reading)
        if clean is not None:
            check_cleanable(Path(clean), opened.sources)
        remembered, notes = request.remembered(opened.implied, given)
        matching = Matching(
            request.columns_by_part(on),
            request.names_of("ignore", ignore),
            one_origin=bool(opened.options) or opened.whole is not None,
            is_own=bool(opened.options),
            added=opened.added,
        )
        auditors = _auditors(opened, _with_vectors(request.options_of(remembered | given), opened), matching, terms)
        audit = (auditor := next(auditors)).run(notes)
        for each in auditors:
            audit.findings.extend(each.run(()).findings)
        if clean is not None:
            audit.notes.extend(_write_clean(audit, opened, Path(clean)))
    return report_of(audit, auditor)


def _open(parts: Any, part: str | None, reading_options: dict[str, Any]) -> Parts:
    reading = Reading.taken_from(reading_options)
    if reading_options:
        raise TypeError(f"check() got an unexpected keyword argument {next(iter(reading_options))!r}")
    if isinstance(parts, Mapping):
        if part is not None:
            raise SplitError("`part` divides one table, not a dict of them", "pass the table, or leave out `part`")
        opened = _open_mapping(in_order({str(name): data for name, data in parts.items()}), reading)
    else:
        given = parts if isinstance(parts, list | tuple) else [parts]
        paths = given if all(map(_is_path, given)) else []
        if part is not None:
            opened = divide(open_source(paths, reading) if paths else _as_table(parts, reading), part)
        else:
            opened = open_parts(paths, reading) if paths else Parts({})
    if len(opened.tables) < 2 and not (opened.fold_column or opened.fold_files):
        raise SplitError(
            "a check needs two or more named parts",
            f"give a train and a test, in Python as a dict; or name the column of parts with {option('part')}",
        )
    return opened


def _open_mapping(parts: Mapping[str, Any], reading: Reading) -> Parts:
    if all(map(_is_path, parts.values())):
        return open_named({name: Path(path) for name, path in parts.items()}, reading)
    return Parts({name: _as_table(data, reading) for name, data in parts.items()})


def _as_table(data: Any, reading: Reading) -> Table:
    from evenfold.api import as_table

    return open_source([data], reading) if _is_path(data) else as_table(data)


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def _with_vectors(options: Options, opened: Parts) -> Options:
    """Load any .npy file that `similar` names. It has the rows of the one table, or else of the parts in turn."""
    given = options.similar if isinstance(options.similar, list) else [options.similar]
    if not any(map(names_array, given)):
        return options
    if opened.options and opened.whole is None:
        raise SplitError(
            "a split's files do not keep the order of the rows, which a .npy file goes by",
            f"use {option('report')} when splitting, or keep the vectors in a column",
        )

    def load(name: object) -> object:
        column = with_arrays(name)
        # An array of another length is refused later, as any such column is.
        if isinstance(column, Column) and opened.order is not None and len(column) == len(opened.order):
            return column.take(opened.order)
        return column

    return replace(options, similar=list(map(load, given)))


def _auditors(opened: Parts, options: Options, matching: Matching, terms: Terms) -> Iterator[Auditor]:
    """Yield one for the parts, and one for each fold that has files of its own. Only the first gives warnings."""
    if opened.folds is None and not opened.fold_files:
        options = replace(options, fold_by=None)
    if len(opened.tables) > 1 or opened.folds is not None:
        resamples = NO_FOLDS if opened.folds is None else _resamples(opened.folds)
        # If the parts were one table, `pairs` counts its rows.
        row_numbers = [] if opened.order is None else [Column("row", opened.order)]
        stacker = Stacker(opened.tables, opened.unused, options, matching)
        yield stacker.auditor(replace(terms, pair_ids=row_numbers), resamples)
        terms = replace(terms, leaks_only=True, fail_on=())
    for tables in reversed(opened.fold_files):
        yield Stacker(tables, None, replace(options, pin=None), matching).auditor(terms, is_fold=True)
        terms = replace(terms, leaks_only=True, fail_on=())


def _resamples(folds: IntArray) -> Resamples:
    return Resamples([partial(_fold, folds, number) for number in np.unique(folds)], numbers_suffice=True)


def _fold(folds: IntArray, number: int) -> Resample:
    return Resample(folds != number, folds == number)


def _write_clean(audit: Audit, opened: Parts, folder: Path) -> Iterator[str]:
    """Write the files, and say what became of them."""
    first, *later = opened.tables
    leaking = np.array(audit.leaking(first), np.intp)
    if opened.whole is None:
        write_without(folder, opened.sources, {first: leaking})
    else:
        write_without(folder, opened.sources, dict.fromkeys(opened.sources, opened.rows[first][leaking]))
    yield f"Wrote the parts to `{folder}`, without {counted(len(leaking), audit.noun)} of {first}."
    for name in later:
        if rows := audit.leaking(name):
            yield f"Only {first} was cleaned: {name} keeps {counted(len(rows), audit.noun)} tied to a later part."
