"""Findings about ties that cross: copies, ids, look-alikes and neighbours."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from evenfold.audit.findings import EXAMPLES, Finding, NotRun
from evenfold.audit.pool import Crossing, Pool, no_tie_crosses, twins_of
from evenfold.errors import counted, listed, option
from evenfold.ties.base import NO_TWIN
from evenfold.ties.copies import Copies
from evenfold.ties.ids import Identity
from evenfold.values.content import MISSING_DIGEST, cell_digests

if TYPE_CHECKING:
    from evenfold.ties.pairs import Tie


def duplicates(pool: Pool, copies: Copies) -> Iterator[Finding]:
    ids = pool.names(copies.ids)
    ignored = [] if pool.inputs.options.exact or pool.inputs.table.compared else ["spacing and letter case"]
    ignored += [f"the id {listed(ids)}"] if ids else []
    ignoring = f", ignoring {', and '.join(ignored)}" if ignored else ""
    advice = _about_copies(pool)
    for crossing in pool.crossings(no_tie_crosses(twins_of(copies.ties))):
        message = f"{crossing.subject} also in {crossing.origin}{ignoring}."
        if disagreeing := _disagreeing_targets(crossing):
            message += f" The targets disagree in {disagreeing:,} of them."
        yield crossing.finding("duplicate", message, advice, pool.describe(crossing.rows, copies.compared), ids)


def _about_copies(pool: Pool) -> str:
    options = pool.inputs.options
    if options.stable or options.duplicates == "apart":
        cause = option("stable") if options.stable else option("duplicates", "apart")
        return f"drop them from one side, or split again without {cause}"
    if pool.inputs.table.compared:
        return f"drop them from one side, or split again with {option('resplit', True)}, which keeps copies together"
    return f"drop them from one side, as {option('clean')} does; evenfold's own splits keep copies together"


def _disagreeing_targets(crossing: Crossing) -> int:
    differ = np.zeros(len(crossing.rows), bool)
    for target in crossing.pool.inputs.stratify:
        ours, theirs = (cell_digests(target.take(rows)) for rows in (crossing.rows, crossing.twins))
        differ |= (ours != theirs) & (ours != MISSING_DIGEST) & (theirs != MISSING_DIGEST)
    return int(np.count_nonzero(differ))


def shared_ids(pool: Pool, kind: str, identities: Sequence[Identity]) -> Iterator[Finding]:
    if not any(pool.is_on_two_sides(identity.present) for identity in identities):
        raise NotRun(f"only one part has any value of {listed(identity.name for identity in identities)}")
    for identity in (each for each in identities if each.loose is not None or each.repeats):
        names = [column.name for column in identity.columns]
        remedy = (
            option("resplit", True)
            if pool.inputs.table.compared
            else option(kind, names[0] if len(names) == 1 else None)
        )
        for crossing in pool.crossings(no_tie_crosses(twins_of(identity.ties))):
            firsts = np.sort(np.unique(identity.alike[crossing.rows], return_index=True)[1])
            values = counted(len(firsts), "value")
            yield crossing.finding(
                kind,
                f"{listed(names)} has {values} on {crossing.subject} and also in {crossing.origin}.",
                f"split again with {remedy}",
                map(identity.describe, crossing.rows[firsts[:EXAMPLES]]),
                names,
                firsts,
            )


def look_alikes(pool: Pool, kind: str, ties: Sequence["Tie"]) -> Iterator[Finding]:
    """Report the ties that `similar`, `pairs` or `place` make."""
    options = pool.inputs.options
    settings = {"similar": ["threshold"], "place": ["block", "buffer"]}.get(kind, [])
    given = [option(name, getattr(options, name)) for name in settings if options.given(name)]
    if not any(pool.is_on_two_sides(tie.nodes != NO_TWIN) for tie in ties):
        raise NotRun(f"only one part has any value of {listed(tie.name for tie in ties)}")
    for tie in ties:
        for crossing in pool.crossings(no_tie_crosses(tie.twins)):
            places = [place for place in pool.named(kind) if kind == "place" or pool.names([place]) == [tie.name]]
            yield crossing.finding(
                kind,
                f"{crossing.subject} tied to {crossing.origin}: each is {tie.relation} one there. {tie.reading}",
                f"split again with {' and '.join([option(kind, tie.name if kind == 'similar' else None), *given])}",
                describe_both(crossing, places if tie.kind in ("text", "block", "buffer") else []),
                pool.names(places),
            )


def describe_both(crossing: Crossing, places: Sequence[int]) -> Iterator[str]:
    ours, theirs = (crossing.pool.describe(rows, places) for rows in (crossing.rows, crossing.twins))
    return (f"{one}  ~  {other}" if one else "" for one, other in zip(ours, theirs, strict=True))
