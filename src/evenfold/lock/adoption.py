"""A lock for a split that another tool made."""

from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction

import numpy as np

from evenfold.asked import check_part_name
from evenfold.core.arrays import run_starts
from evenfold.core.ranks import order
from evenfold.core.sizes import TEST, TRAIN, VAL
from evenfold.disk import guarded
from evenfold.errors import SplitError, counted, listed, option
from evenfold.lock.store import Entries, Lock
from evenfold.lock.terms import Terms
from evenfold.options import Options
from evenfold.tables.roles import gather
from evenfold.tables.table import Table
from evenfold.ties.ids import identities


def adopt_tables(tables: Mapping[str, Table], options: Options) -> dict[str, int]:
    """Write the lock, and return the rows of each part."""
    assert options.lock is not None
    if TRAIN not in tables or len(tables) < 2:
        raise SplitError(f"a split needs `train` and another part, not {listed(tables)}", "name them train and test")
    names = [name for name in (TEST, VAL) if name in tables]
    names += [*(check_part_name(name) for name in tables if name not in (TRAIN, VAL, TEST)), TRAIN]
    inputs = [gather(tables[name], options) for name in names]
    ids = [identities(each, options.seed) for each in inputs]
    entries = {}
    for role, first in ids[0].items():
        distinct = [each[role].numbered[1] for each in ids]
        hashes, places = np.concatenate(distinct), np.arange(len(names)).repeat(list(map(len, distinct)))
        ascending = order(hashes)
        entries[role] = found = Entries(hashes[ascending], places[ascending])
        if len(twice := (~run_starts(found.ids)).nonzero()[0]):
            earlier, later = found.places[twice[0] - 1], found.places[twice[0]]
            identity = ids[later][role]
            example = identity.describe(int((identity.hashes == found.ids[twice[0]]).argmax()))
            raise SplitError(
                f"this split leaks: `{first.name}` has {counted(len(twice), 'id')} in two parts, such as `{example}` "
                f"in {names[later]} and {names[earlier]}",
                "remove those rows from one side first; `check` lists them",
            )
    sizes = {name: each.rows for name, each in zip(names, inputs, strict=True)}
    total = sum(sizes.values())
    seen = {name: Fraction(size, total) for name, size in sizes.items() if name != TRAIN}
    columns = {role: [column.name for column in identity.columns] for role, identity in ids[0].items()}
    terms = replace(Terms.of(replace(options, asked=seen), columns), adopted_rows=total)
    with guarded(options.lock):
        if options.lock.exists():
            raise SplitError(f"`{options.lock}` already exists", f"give another {option('lock')}, or delete it first")
        Lock(terms, [(name, -1) for name in names], entries).save(options.lock)
    return {name: sizes[name] for name in tables}
