"""A lock for a split that is already made, by another tool or by an earlier run."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import chain

import numpy as np

from evenfold.asked import check_part_name
from evenfold.core.arrays import IntArray, look_up, renumber, run_starts, search_ascending
from evenfold.core.ranks import order
from evenfold.core.sizes import TEST, TRAIN, UNUSED, VAL
from evenfold.errors import SplitError, counted, listed, option
from evenfold.lock.content import Content
from evenfold.lock.encoding import check_no_guess, given_encoding
from evenfold.lock.places import ASIDE, PLACE, TRAINING, Places
from evenfold.lock.roll import Roll, digest_role, row_identity
from evenfold.lock.store import ROW, DamagedLock, Entries, Header, Lock
from evenfold.lock.terms import Terms
from evenfold.lock.turn import Turn, lock_turn
from evenfold.options import MAX_LOCKED_FOLDS, Options
from evenfold.tables.roles import Inputs, gather
from evenfold.tables.table import Table
from evenfold.ties.ids import Identity, identities, require_ids

_FOLD_COLUMN = "fold"


def adopt_tables(tables: Mapping[str, Table], options: Options, folds: IntArray | None = None) -> dict[str, int]:
    """Write the lock, and return the rows of each part.

    Train's folds are `folds`, or else a `fold` column that only train has. Unless `options` has sizes, the lock takes
    those that it sees.
    """
    assert options.lock is not None
    lock, rows = _lock_of(tables, options, folds)
    with lock_turn(options.lock) as turn:
        _make_way(turn)
        turn.propose(lock.header, lock.tables())
    return rows


def folds_by_ids(train: Table, validated: Sequence[Table], options: Options) -> IntArray | None:
    """Return the fold of each row of train, from the rows that each fold validates. None if some row is in none."""
    role = "key" if options.given("key") else "group"
    own, *others = (
        identities(gather(each, options), options.seed, options.exact)[role] for each in (train, *validated)
    )
    is_in = np.array([np.isin(own.hashes, other.hashes) for other in others])
    return is_in.argmax(axis=0) if is_in.any(axis=0).all() else None


def completed(lock: Lock, tables: Mapping[str, Table], folds: IntArray | None) -> Lock:
    """Return a lock of format 1 with the loose ids and digests that the parts made under it can supply."""
    seen = _lock_of(tables, _id_options(lock.header.terms), folds, lock.places)[0]
    entries = dict(lock.entries)
    for role, found in seen.entries.items():
        if role == ROW:
            entries[role] = found
        elif (old := entries.get(role)) is not None:
            slots, known = search_ascending(old.ids, found.ids)
            loose, digests = old.loose.copy(), old.digests.copy()
            loose[slots[known]], digests[slots[known]] = found.loose[known], found.digests[known]
            entries[role] = replace(old, loose=loose, digests=digests)
    header = replace(lock.header, table_columns=seen.header.table_columns, digest_columns=seen.header.digest_columns)
    return Lock(header, seen.places, entries)


def strangers(lock: Lock, tables: Mapping[str, Table]) -> list[str]:
    """Describe, for each part, the rows that the lock does not know or that it would let out of their part."""
    options, places, found = _id_options(lock.header.terms), lock.places.including(tables), []
    role = "key" if options.given("key") else "group"
    entries = lock.entries.get(role, Entries())
    ids = {
        name: identities(gather(table, options), options.seed, options.exact)[role] for name, table in tables.items()
    }
    for name, identity in ids.items():
        place, locked = places.number(name), entries.places_of(identity.hashes)
        odd = (locked != place) & (locked < TRAINING)
        if tables[name].compared:
            # A sample may be torn between parts, and a part of YOLO or VOC has other paths than its input had.
            for other in ids.keys() - {name}:
                odd &= ~np.isin(identity.hashes, ids[other].hashes)
            odd &= ~np.isin(
                tables[name].digests(()), entries.digests[(entries.places == place) | (entries.places >= TRAINING)]
            )
        if odd.any():
            example = f"`{identity.name}` = `{identity.describe(int(odd.argmax()))}`"
            found.append(f"{counted(int(odd.sum()), 'row')} of {name}, such as {example}")
    return found


def _id_options(terms: Terms) -> Options:
    links = [names[0] for role, names in terms.columns.items() if role.startswith("link")]
    key, group = terms.columns.get("key"), terms.columns.get("group")
    return Options({}, key=key, group=group, link=links or None, exact=terms.exact, seed=terms.seed)


def _lock_of(
    tables: Mapping[str, Table], options: Options, folds: IntArray | None, places: Places | None = None
) -> tuple[Lock, dict[str, int]]:
    """Return the lock that holds these parts, and the rows of each."""
    if TRAIN not in tables or (len(tables) < 2 and folds is None and not options.given("fold_by")):
        raise SplitError(f"a split needs `train` and another part, not {listed(tables)}", "name them train and test")
    named = [check_part_name(name) for name in tables if name not in (TEST, VAL, UNUSED, TRAIN)]
    inputs = {name: gather(tables[name], options) for name in (TEST, VAL, *named, UNUSED, TRAIN) if name in tables}
    for each in inputs.values():
        check_no_guess(each)
    ids = {name: identities(each, options.seed, options.exact) for name, each in inputs.items()}
    places = (places or Places()).including(inputs)
    place_of_rows = {name: np.full(each.rows, places.number(name), PLACE) for name, each in inputs.items()}
    if folds is None and not options.given("fold_by"):
        folds = _fold_column(tables)
    if folds is not None:
        numbers, distinct, _ = renumber(folds)
        if len(distinct) > MAX_LOCKED_FOLDS:
            raise SplitError(f"a lock holds at most {MAX_LOCKED_FOLDS} folds", "adopt the parts without their folds")
        place_of_rows[TRAIN] += 1 + numbers.astype(PLACE)
        options = replace(options, folds=len(distinct))
    header = _header(inputs, ids[TRAIN], options)
    entries = _entries(inputs, ids, place_of_rows, header, places)
    return Lock(header, places, entries), {name: inputs[name].rows for name in tables}


def _fold_column(tables: Mapping[str, Table]) -> IntArray | None:
    """Return the numbers of train's folds, if it has them as evenfold writes them."""
    if [name for name, table in tables.items() if _FOLD_COLUMN in table.all_names()] != [TRAIN]:
        return None
    train = tables[TRAIN]
    texts = train.read([list(train.all_names()).index(_FOLD_COLUMN)])[1][0].series().cast(str)
    count = texts.n_unique()
    is_numbered = 1 < count <= MAX_LOCKED_FOLDS and set(texts.unique()) == set(map(str, range(count)))
    return texts.cast(int).to_numpy() if is_numbered else None


def _header(inputs: Mapping[str, Inputs], ids: Mapping[str, Identity], options: Options) -> Header:
    columns = {role: [column.name for column in identity.columns] for role, identity in ids.items()}
    total = sum(each.rows for each in inputs.values())
    seen = {name: Fraction(each.rows, total) for name, each in inputs.items() if name not in (TRAIN, UNUSED)}
    terms = Terms.of(replace(options, asked=options.asked or seen), columns)
    train, first = inputs[TRAIN].table, next(iter(inputs.values())).table
    # A column that only train has, such as its folds or the label of a competition, cannot describe every row.
    skipped = [*map(str, set(train.all_names()) - set(first.all_names())), *chain(*columns.values())]
    content = Content.of(train, [*skipped, _FOLD_COLUMN] if options.folds else skipped, (), None)
    terms = terms if options.asked else replace(terms, adopted_rows=total)
    return Header(terms, content.table_columns, content.columns, given_encoding(inputs[TRAIN]))


def _entries(
    inputs: Mapping[str, Inputs],
    ids: Mapping[str, dict[str, Identity]],
    place_of_rows: Mapping[str, IntArray],
    header: Header,
    places: Places,
) -> dict[str, Entries]:
    carrier = ROW if any(digest_role(each) == ROW for each in ids.values()) else "key"
    pieces: dict[str, list[tuple[Identity, Entries]]] = {}
    for name, part_ids in ids.items():
        require_ids(part_ids)
        content = Content.of(inputs[name].table, (), (), header)
        has_digests = bool(content.columns) and content.columns == header.digest_columns
        rows = {ROW: row_identity(part_ids, content.digests)} if has_digests and carrier == ROW else {}
        for role, identity in (part_ids | rows).items():
            roll = Roll.of(identity, Entries())
            digests = look_up(content.digests, roll.row_of_ids) if has_digests and role == carrier else None
            entries = roll.updated(place_of_rows[name], digests, header.terms.seed) or Entries()
            pieces.setdefault(role, []).append((identity, entries))
            parted = roll.of_rows(entries.places, ASIDE)[identity.rows] != place_of_rows[name][identity.rows]
            if parted.any():
                example = identity.describe(int(np.arange(len(identity.hashes))[identity.rows][parted.argmax()]))
                raise SplitError(
                    f"the folds of this split leak: `{identity.name}` = `{example}` is in two of them",
                    f"adopt it without the column `{_FOLD_COLUMN}`, and then split with {option('folds')}",
                )
    return {role: _merged(each, places) for role, each in pieces.items()}


def _merged(pieces: Sequence[tuple[Identity, Entries]], places: Places) -> Entries:
    """Join the entries of all parts, and refuse an id that is in two. An id may also have rows in `unused`."""
    fields = [np.concatenate(each) for each in zip(*(vars(entries).values() for _, entries in pieces), strict=True)]
    ascending = order(fields[0])
    merged = Entries(*(each[ascending] for each in fields))
    repeated = ~run_starts(merged.ids)
    spare = (merged.places == ASIDE) & (repeated | np.roll(repeated, -1))
    merged = Entries(*(each[~spare] for each in vars(merged).values()))
    if len(twice := (~run_starts(merged.ids)).nonzero()[0]):
        leaked = merged.ids[twice[0]]
        identity = next(identity for identity, entries in pieces if leaked in entries.ids)
        earlier, later = (places.name(merged.places[twice[0] - step]) for step in (1, 0))
        raise SplitError(
            f"this split leaks: `{identity.name}` has {counted(len(twice), 'id')} in two parts, such as "
            f"`{identity.describe(int((identity.hashes == leaked).argmax()))}` in {later} and {earlier}",
            "remove those rows from one side first; `check` lists them",
        )
    return merged


def _make_way(turn: Turn) -> None:
    """Refuse to replace a lock, unless it is damaged; that one is kept under another name."""
    try:
        if turn.lock is not None:
            raise SplitError(f"`{turn.path}` already exists", f"give another {option('lock')}, or move it away first")
    except DamagedLock:
        # Any other file that cannot be read as a lock may be the user's data, named by mistake.
        if turn.path.suffix != ".lock":
            raise SplitError(
                f"`{turn.path}` already exists, and is not a lock", f"give another {option('lock')}"
            ) from None
        turn.start_over = True
