"""Findings about rows that a column's value sends to one place: a pinned part, or a fold of its own."""

from collections.abc import Iterator

from evenfold.audit.findings import EXAMPLES, Finding, NotRun
from evenfold.audit.pool import Pool, no_tie_crosses, twins_of
from evenfold.errors import SplitError, counted, listed
from evenfold.ties.ids import Identity, pinned_rows


def stray_pins(pool: Pool) -> Iterator[Finding]:
    """Find pinned rows in another part. An unused row is in none."""
    try:
        pinned = pinned_rows(pool.inputs)
    except SplitError as error:
        raise NotRun(error.message) from None
    for home, marked in pinned.items():
        names = list(map(str, (pool.inputs.options.pin or {})[home]))
        for part, rows in pool.rows_of.items():
            if part == home or not len(positions := marked[rows].nonzero()[0]):
                continue
            strays = rows[positions]
            message = f"{counted(len(strays), pool.noun)} that {listed(names)} pins to {home} found in {part}."
            examples = pool.examples(strays, None, pool.describe(strays, pool.named("pin")))
            advice = f"move them back to {home}, or split again"
            yield Finding("pin", part, len(strays), False, message, advice, examples, names, positions.tolist())


def shared_folds(pool: Pool) -> Iterator[Finding]:
    """Find values of the folds' column that a fold both validates and is fitted on."""
    identity = Identity.of("group", pool.inputs.fold_by, 0, pool.inputs.options.exact)
    rule = no_tie_crosses(twins_of(identity.ties))
    for crossing in pool.part_crossings(rule) if pool.is_fold else pool.fold_crossings(rule):
        yield crossing.finding(
            "folds",
            f"`{identity.name}` has values on {crossing.subject} and also in {crossing.origin}.",
            f"split again, so that each value of `{identity.name}` is in one fold",
            map(identity.describe, crossing.rows[:EXAMPLES]),
            [identity.name],
        )
