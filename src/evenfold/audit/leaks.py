"""The checks that can fail: duplicates, ids on two sides, and time running backwards."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from evenfold.audit.findings import Finding, NotRun
from evenfold.audit.id_columns import LEADING
from evenfold.audit.pool import NONE, Pool, twins_in
from evenfold.core.arrays import IntArray, threaded
from evenfold.core.sizes import Size
from evenfold.errors import counted, listed, option, shortened
from evenfold.values.content import cell_digests, combine


def exact_twins(pool: Pool, names: Sequence[str]) -> dict[str, IntArray]:
    """Return, for each row of each later part, an equal row of an earlier part, or NONE.

    Columns are hashed a few at a time, and a row is dropped as soon as it matches nothing.
    """
    rows, digests, done = np.arange(pool.rows), np.zeros(pool.rows, np.uint64), 0
    while done < len(names):
        step = names[done : (done := 4 * done + LEADING)]
        columns = pool.columns.whole(step) if len(rows) == pool.rows else pool.columns.take(step, rows)
        digests = combine([digests, *threaded(cell_digests, columns)])
        twins, kept = {}, np.zeros(len(rows), bool)
        for name, span in pool.later():
            start, stop = rows.searchsorted([span.start, span.stop])
            found = twins_in(digests[:start], digests[start:stop])
            hits = (found != NONE).nonzero()[0]
            twins[name] = np.full(len(span), NONE)
            twins[name][rows[start + hits] - span.start] = rows[found[hits]]
            kept[start + hits] = True
            kept[:start] |= twins_in(digests[start + hits], digests[:start]) != NONE
        rows, digests = rows[kept], digests[kept]
        if not len(rows):
            break
    return twins if names else {}


def duplicates(
    pool: Pool, names: Sequence[str], ids: Sequence[str], twins: dict[str, IntArray], allowed: Size
) -> Iterator[Finding]:
    if not names:
        raise NotRun("the parts share no column beside the target")
    for part, span in pool.later():
        hits = (twins[part] != NONE).nonzero()[0]
        if not len(hits):
            continue
        rows, others = span.start + hits, twins[part][hits]
        message = f"{counted(len(hits), 'row')} of {part} ({len(hits) / len(span):.2%}) also in {pool.parts_of(others)}"
        message += ", ignoring spacing and letter case" + (f", and the id {listed(ids)}." if ids else ".")
        if pool.target is not None and span.stop <= len(pool.target):
            differ = np.count_nonzero(
                cell_digests(pool.target.gather(rows)) != cell_digests(pool.target.gather(others))
            )
            message += f" The targets disagree in {differ:,} of them." * bool(differ)
        fails = len(hits) > (allowed if isinstance(allowed, int) else allowed * len(span))
        advice = f"drop them from one side, or split again with {option('duplicates', 'together')}"
        advice += f" and {option('key', ids[0])}" if ids else ""
        examples = pool.examples(rows, others, pool.describe(rows, names))
        yield Finding(
            "duplicate",
            part,
            len(hits),
            fails,
            message + " That is within the allowance." * (not fails),
            advice,
            examples,
            ids,
        )


def shared_ids(pool: Pool, role: str) -> Iterator[Finding]:
    if role not in pool.ids:
        raise NotRun(f"no {option(role)} was given")
    (hashes, present), names = pool.ids[role], pool.named(role)
    for part, span in pool.later():
        twins = twins_in(hashes[: span.start], hashes[span.start : span.stop])
        hits = ((twins != NONE) & present[span.start : span.stop]).nonzero()[0]
        if len(hits):
            rows = span.start + hits
            first = np.sort(np.unique(hashes[rows], return_index=True)[1])
            yield Finding(
                role,
                part,
                len(hits),
                True,
                f"{counted(len(first), 'value')} of {listed(names)} in both {part} and {pool.parts_of(twins[hits])}, "
                f"on {counted(len(hits), 'row')} of {part}.",
                f"split again with {option(role, names[0])}",
                pool.examples(
                    rows[first], twins[hits][first], map(partial(_id_text, pool, role), rows[first].tolist())
                ),
                names,
            )


def _id_text(pool: Pool, role: str, row: int) -> str:
    part, row = pool.place(row)
    return ", ".join(shortened(column.value_at(row)) for column in pool.roles[role][list(pool.sizes).index(part)])


def time_order(pool: Pool) -> Iterator[Finding]:
    if "time" not in pool.roles:
        raise NotRun(f"no {option('time')} was given")
    (times, clock), names = pool.times(), pool.named("time")
    for part, span in pool.later():
        last = int(times[: span.start].argmax())
        rows = span.start + (times[span.start : span.stop] <= times[last]).nonzero()[0]
        if len(rows):
            yield Finding(
                "time",
                part,
                len(rows),
                True,
                f"{part} starts at {clock.show(times[rows].min().item())}, but {pool.place(last)[0]} runs until "
                f"{clock.show(times[last].item())}: {counted(len(rows), 'row')} of {part} in that time.",
                f"split again with {option('time', names[0])}",
                pool.examples(rows, None, (clock.show(times[row].item()) for row in rows)),
                names,
            )
