"""What a run under a lock decides and says, whether its rows are in memory or on Spark."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
import pyarrow as pa

from evenfold.core.arrays import IntArray
from evenfold.core.sizes import TRAIN
from evenfold.errors import SplitError, counted, listed, option
from evenfold.lock.content import Content
from evenfold.lock.places import TRAINING, Places
from evenfold.lock.spellings import earlier_hashes
from evenfold.lock.store import FORMAT, Header
from evenfold.lock.terms import IdColumns, Terms, folded
from evenfold.lock.turn import Turn
from evenfold.lock.verdict import Matches, Verdict, rules_out_chance
from evenfold.options import Options
from evenfold.tables.table import Table
from evenfold.values.column import Column

Describe = Callable[[str, int], str]  # Given a role and a row, returns "`name` = `value`".

_SEEN = {
    "id": "{id} in {place}",
    "spelling": "{id}, which was spelled otherwise in {place}",
    "content": "a row with {id} that had another id in {place}",
}


@dataclass(frozen=True)
class Overlap:
    """How much a table and a lock have in common, counted in ids of the role that names a row."""

    in_table: int
    in_lock: int
    in_both: int
    any_role: bool  # Some id of some role is in both.
    any_digest: bool  # Some known row says what it said before.


class BaseLedger:
    """`options` are those to go on with. The counts and notes are complete once the cells are recorded."""

    def __init__(
        self, turn: Turn, options: Options, columns: IdColumns, table: Table, targets: Collection[str]
    ) -> None:
        self.turn, self.options, self.before = turn, options, turn.header
        self.started = self.before is None
        self.own = "key" if "key" in columns else "group"
        self.kept = self.absent = 0
        self.notes: list[str] = []
        if self.before is None:
            self.roles, self.terms = {role: role for role in columns}, Terms.of(options, columns)
            self._start()
        else:
            self.roles = self.before.terms.roles_for(columns)
            columns = {self.roles[role]: names for role, names in columns.items()}
            self.terms, self.options = self.before.terms.honour(options, columns, self._way_out)
        self.with_folds = not options.given("fold_by")  # Folds by a column follow the column, not the lock.
        self.content = Content.of(table, [name for names in columns.values() for name in names], targets, self.before)

    def spellings(self, role: str, columns: Sequence[Column], guess: bool) -> pl.DataFrame:
        """Return the hashes under which the lock may know these new ids."""
        encodings = [name for name in (self.turn.encoding, self.before and self.before.encoding) if name]
        is_key = role == "key" or self.options.exact
        return earlier_hashes(columns, self.options.seed, encodings, is_key=is_key, guess=guess)

    def judge(self, verdict: Verdict, matches: Sequence[Matches], overlap: Overlap, describe: Describe) -> IntArray:
        """Return each unit's place, or refuse. `verdict` holds the claims by id."""
        for each in matches:
            # With `exact`, another spelling may well be another thing.
            verdict.weigh(replace(each, chance=1) if self.options.exact and each.reason == "spelling" else each)
        clashing = verdict.close()
        self._check_same_table(overlap, matches)
        self.absent = overlap.in_lock - overlap.in_both
        if clashing.any():
            if self.options.on_conflict is None or self.options.frozen:
                raise self._clash_error(verdict, clashing.nonzero()[0], describe)
            verdict.places[clashing] = np.maximum(verdict.places[clashing], TRAINING)
            example = describe(*next(iter(verdict.witnesses(int(clashing.argmax())).values()))[:2])
            self.notes.append(
                f"{option('on_conflict', TRAIN)} put {counted(int(clashing.sum()), 'set')} of joined rows in train for "
                f"good, such as that of {example}; scores from before are not comparable."
            )
        return verdict.places

    def recognised(self, verdict: Verdict) -> tuple[IntArray, IntArray]:
        """Return the rows that are surely known under another id, and the places where they were."""
        found = [claims for claims in verdict.recognised if claims.role == self.own and claims.rows is not None]
        rows = np.concatenate([np.empty(0, np.int64), *(claims.rows for claims in found)])
        return rows, np.concatenate([np.empty(0, np.int64), *(claims.places for claims in found)])

    def count(self, rows: int, by_id: int, otherwise: int, unknown: Callable[[], str]) -> None:
        """Take the numbers of rows known by their own id and by other means. `unknown` names one of the rest."""
        self.kept = by_id + otherwise
        if self.options.frozen and self.kept < rows:
            raise SplitError(
                f"the lock `{self.turn.path}` does not know {counted(rows - self.kept, 'row')}, such as {unknown()}",
                f"run once without {option('frozen')} to add them, and keep the new lock",
            )
        if otherwise:
            self.notes.append(
                f"The lock knew {counted(otherwise, 'row')} under another id or spelling, and kept them in place."
            )

    def propose(self, tables: Iterable[pa.Table], entries_changed: bool) -> None:
        """Hand the turn a new lock to save, unless it would say what the old one does."""
        before, content = self.before or Header(self.terms), self.content
        keeps_digests = content.comparable and not content.columns
        header = Header(
            replace(self.terms, block=self.terms.block if self.options.block is None else self.options.block),
            before.table_columns if keeps_digests and before.digest_columns else content.table_columns,
            before.digest_columns if keeps_digests else content.columns,
            self.turn.encoding or before.encoding,
        )
        if self.options.frozen or not (self.started or entries_changed or header != before):
            return
        if before.format < FORMAT:
            self.notes.append(f"The lock was upgraded to format {FORMAT}, which evenfold 0.1 cannot read.")
        if not content.comparable and self.absent:
            self.notes.append(
                f"The lock knew rows by {listed(before.digest_columns)} too, and the table no longer has all of "
                "those, so a row that is absent now will be known by its id alone."
            )
        self.turn.propose(header, tables)

    @property
    def places(self) -> Places:
        """The parts that the lock's numbers stand for."""
        raise NotImplementedError

    @property
    def _way_out(self) -> str:
        if self.turn.in_output:
            return f"start over with {option('force')}, which gives up the old split"
        return f"start another split under another {option('lock')}"

    def _start(self) -> None:
        if self.options.frozen:
            raise SplitError(
                f"there is no lock `{self.turn.path}`, and {option('frozen')} starts none",
                f"restore the lock, or run once without {option('frozen')} to start one",
            )
        self.notes.append(
            f"Started the lock `{self.turn.path.name if self.turn.in_output else self.turn.path}`. It is the only "
            "record of this split: keep it with your code, since rows move if it is lost."
        )
        if self.turn.backup:
            self.notes.append(
                f"{option('force')} started over, so rows may have moved. The old lock is `{self.turn.backup.name}`."
            )

    def _check_same_table(self, overlap: Overlap, matches: Sequence[Matches]) -> None:
        assert self.before is not None
        # With no id in common, nothing else says that this is the same table, so each match must speak for itself.
        if not overlap.any_role and not any(len(each.pairs) and rules_out_chance(each) for each in matches):
            raise SplitError(
                f"the lock `{self.turn.path}` knows none of these rows",
                "check that the ids are spelled as before, and pass the old rows with the new; for other data, "
                + self._way_out,
            )
        ids = {folded(name) for names in self.terms.columns.values() for name in names}
        then = set(self.before.table_columns) - ids
        now = set(self.content.table_columns)
        if not then or not now or overlap.any_digest:
            return
        other_columns = 2 * len(then & now) <= min(len(then), len(now))
        other_rows = 2 * overlap.in_both < min(overlap.in_table, overlap.in_lock)
        # Two tables about the same things may share a lock, but one must not replace the other's parts.
        if (other_columns and other_rows) or (self.turn.in_output and not then & now):
            raise SplitError(
                f"the lock `{self.turn.path}` is of another table: that had {listed(sorted(then))}, this has "
                f"{listed(sorted(now))}, and they share {counted(overlap.in_both, 'id')}",
                f"choose another {option('out')}, or {self._way_out}" if self.turn.in_output else self._way_out,
            )

    def _clash_error(self, verdict: Verdict, units: IntArray, describe: Describe) -> SplitError:
        witnesses = verdict.witnesses(int(units[0]))
        listing = " and ".join(
            _SEEN[reason].format(id=describe(role, row), place=self.places.name(place))
            for place, (role, row, reason) in witnesses.items()
        )
        more = f", and {counted(len(units) - 1, 'more case')}" if len(units) > 1 else ""
        send = f"send all the joined rows to train with {option('on_conflict', TRAIN)}"
        keys_moved = any((role, reason) == ("key", "content") for role, _, reason in witnesses.values())
        mend = (
            "give each row its old key, which row numbers do not do" if keys_moved else "drop the rows that join them"
        )
        return SplitError(
            f"the data now joins rows that are locked apart: {listing}{more}",
            f"{mend}, or {send}" + (f", without {option('frozen')}" if self.options.frozen else ""),
        )
