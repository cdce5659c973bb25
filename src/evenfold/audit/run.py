"""Run every check on a pool, and decide which findings fail.

Checks are imported when they run: the search for copies alone needs no Polars, which is slow to load.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

from evenfold.audit import leaks, placement
from evenfold.audit.findings import KINDS, LEAKS, Audit, Finding, NotRun
from evenfold.audit.pool import Pool
from evenfold.core.sizes import Size
from evenfold.errors import listed, option
from evenfold.tables.roles import Inputs
from evenfold.ties.copies import Copies, Scope, find_copies
from evenfold.ties.ids import Identity
from evenfold.values.column import Column

if TYPE_CHECKING:
    from evenfold.audit.cautions import Cautions
    from evenfold.audit.corpus import Search
    from evenfold.ties.pairs import Tie

_NEEDS = {kind: kind for kind in LEAKS[2:]} | {"contained": "on", "missing_class": "target", "target_proxy": "target"}
_OPTION_OF = {"target": "stratify", "folds": "fold_by"}
_NEED_WHOLE_TEXT = ("duplicate", "near_duplicate", "hidden_group", "interleaved", "target_proxy", "drift")
_KIND_OF_TIE = {"pairs": "pairs", "block": "place", "buffer": "place"}  # Any other is made by `similar`.


@dataclass(frozen=True)
class Terms:
    """What is asked of an audit, beside the columns that the pool names."""

    allowed: Size = 0  # The duplicates that a part may have.
    fail_on: Collection[str] = ()
    leaks_only: bool = False
    scope: Scope | None = None  # How copies are told, if not just as `split` tells them.
    notes: Sequence[str] = ()
    search: "Search | None" = None  # Made beforehand, since it is also the pass that counts a corpus's rows.
    streamed: bool = False  # The first part is too large to hold its text.
    pair_ids: Sequence[Column] = ()  # What `pairs` refers to, if that is neither the key nor the pool's row numbers.


class Auditor:
    """Holds what several checks share, and works each piece out when it is first needed."""

    def __init__(self, pool: Pool, terms: Terms) -> None:
        self.pool, self.terms, self.inputs = pool, terms, pool.inputs

    @cached_property
    def copies(self) -> Copies:
        return find_copies(self.inputs.table, self.terms.scope or scope_of(self.inputs), sure=True)

    @cached_property
    def cautions(self) -> "Cautions":
        from evenfold.audit.cautions import Cautions

        return Cautions(self.pool, lambda: self.copies)

    @cached_property
    def _ties(self) -> Sequence["Tie"]:
        from evenfold.ties.finding import find_ties

        inputs = replace(self.inputs, key=self.inputs.key or list(self.terms.pair_ids))
        return find_ties(inputs, inputs.options, partial=True).all

    def run(self, notes: Sequence[str]) -> Audit:
        findings: list[Finding] = []
        not_run = {}
        for kind in KINDS:
            try:
                self._require(kind)
                findings += map(self._judged, self._check(kind))
            except NotRun as reason:
                not_run[kind] = str(reason)
        ids = [] if self.terms.streamed else self.pool.names(self.copies.ids)
        notes = [*notes, *self.terms.notes]
        if ids:
            notes.append(f"Recognised as ids, and left out when rows were compared: {listed(ids, 12)}.")
        sizes = {name: len(rows) for name, rows in self.pool.sides.items()}
        return Audit(sizes, findings, not_run, ids, notes, self.pool.noun)

    def _check(self, kind: str) -> Iterator[Finding]:
        match kind:
            case "duplicate":
                return self._duplicates()
            case "contained":
                return self._contained()
            case "key" | "group" | "link":
                return leaks.shared_ids(self.pool, kind, self._identities(kind))
            case "similar" | "pairs" | "place":
                ties = [tie for tie in self._ties if _KIND_OF_TIE.get(tie.kind, "similar") == kind]
                return leaks.look_alikes(self.pool, kind, ties)
            case "pin":
                return placement.stray_pins(self.pool)
            case "folds":
                return placement.shared_folds(self.pool)
            case "time":
                from evenfold.audit.order import time_order

                return time_order(self.pool)
        return self.cautions.check(kind)

    def _require(self, kind: str) -> None:
        if self.terms.leaks_only and kind not in (*LEAKS, *self.terms.fail_on):
            raise NotRun(f"{option('leaks_only', True)} was given")
        if self.terms.streamed and kind in _NEED_WHOLE_TEXT:
            raise NotRun(f"{self.pool.parts[0]} is a large corpus, and was only streamed")
        if kind in _NEEDS and not self._given(_NEEDS[kind]):
            raise NotRun("the option that it needs was not given")

    def _given(self, name: str) -> bool:
        if name == "on":
            return self.terms.search is not None
        return self.inputs.options.given(_OPTION_OF.get(name, name))

    def _judged(self, finding: Finding) -> Finding:
        if finding.kind in ("duplicate", "contained"):
            allowed = self.terms.allowed
            if finding.rows <= (allowed if isinstance(allowed, int) else allowed * self.pool.sizes[finding.part]):
                return replace(finding, message=f"{finding.message} That is within the allowance.")
        return replace(finding, fails=finding.kind in (*LEAKS, *self.terms.fail_on))

    def _duplicates(self) -> Iterator[Finding]:
        if not self.copies.compared:
            raise NotRun("the parts share no column beside ids and the target")
        return leaks.duplicates(self.pool, self.copies)

    def _contained(self) -> Iterator[Finding]:
        from evenfold.audit.corpus import contained

        assert self.terms.search is not None
        return contained(self.pool, self.terms.search, None if self.terms.streamed else self.copies.ties)

    def _identities(self, kind: str) -> list[Identity]:
        if kind == "key":  # A split refuses a missing key. A check passes over it.
            from evenfold.values.ids import hash_texts, typed_ids

            return [Identity(kind, self.inputs.key, *hash_texts(list(map(typed_ids, self.inputs.key)), 0)[:2])]
        each_id = [self.inputs.group] if kind == "group" else [[column] for column in self.inputs.link]
        return [Identity.of(kind, columns, 0, self.inputs.options.exact) for columns in each_id]


def scope_of(inputs: Inputs) -> Scope:
    """Tell copies as `split` does."""
    places, options = inputs.places, inputs.options
    return Scope(
        ignored=places.get("key", ()),
        targets=places.get("stratify", ()),
        never_ids=places.get("time", ()),
        exact=options.exact,
        all_equal=options.duplicates == "together",
    )
