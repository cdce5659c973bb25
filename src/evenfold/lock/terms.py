"""The options that a lock was made with, which later runs must share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from evenfold.core.sizes import TRAIN, UNUSED, Size
from evenfold.core.stable import held_shares
from evenfold.errors import SplitError, listed, option
from evenfold.options import Options

IdColumns = Mapping[str, Sequence[str]]  # The names of the id columns of each role.

_ADOPTED_SLACK = Fraction(1, 20)  # Tools that keep groups whole miss the shares asked for by a few points.


@dataclass(frozen=True)
class Terms:
    sizes: Mapping[str, Size]
    folds: int
    seed: int
    columns: IdColumns
    adopted_rows: int = 0  # Set while the sizes are only those seen in another tool's split of this many rows.
    exact: bool = False
    block: float | str | None = None

    @classmethod
    def of(cls, options: Options, columns: IdColumns) -> "Terms":
        sizes = dict(options.sizes)
        if TRAIN in sizes and all(isinstance(size, Fraction) for size in sizes.values()):
            held = held_shares(sizes)  # So that train=0.8 and test=0.2 are the same terms.
            sizes = sizes if UNUSED in held else dict(held)
        return cls(sizes, options.folds, options.seed, columns, exact=options.exact, block=options.block)

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Terms":
        sizes = {name: Fraction(size) if isinstance(size, str) else int(size) for name, size in stored["sizes"].items()}
        since_format_2 = {name: stored[name] for name in ("exact", "block") if name in stored}
        return cls(sizes, stored["folds"], stored["seed"], stored["columns"], stored["adopted_rows"], **since_format_2)

    def to_dict(self) -> dict[str, Any]:
        sizes = {name: str(size) if isinstance(size, Fraction) else size for name, size in self.sizes.items()}
        return {**vars(self), "sizes": sizes}

    def roles_for(self, columns: IdColumns) -> dict[str, str]:
        """Return the lock's name for each of a run's roles. Links are known by their columns, in any order."""
        links = [_all_folded(names) for role, names in self.columns.items() if role.startswith("link")]
        free = dict(enumerate(links))
        roles = {}
        for role, names in columns.items():
            if not role.startswith("link"):
                roles[role] = role
                continue
            number = next((number for number, link in free.items() if link == _all_folded(names)), len(links))
            if free.pop(number, None) is None:
                links.append(_all_folded(names))
            roles[role] = f"link{number}"
        return roles

    def honour(self, options: Options, columns: IdColumns, way_out: str) -> tuple["Terms", Options]:
        """Return the terms and options to go on with, or refuse. A run may add folds and id columns, but drop none."""
        if not options.asked:
            folds = 0 if options.given("fold_by") else options.folds or self.folds
            options = replace(options, asked=self.sizes, folds=folds)
        if options.given("place") and not options.given("block"):
            options = replace(options, block=self.block)
        asked = Terms.of(options, columns)
        may_add = not options.frozen
        same_columns = all(
            _all_folded(names) == _all_folded(columns.get(role, ())) for role, names in self.columns.items()
        )
        agreed = {
            "sizes": asked.sizes == self.sizes or self._near(asked.sizes),
            "folds": asked.folds == self.folds or (may_add and not self.folds),
            "seed": asked.seed == self.seed,
            "columns": same_columns and (may_add or len(columns) == len(self.columns)),
            "exact": asked.exact == self.exact,
        }
        if name := next((name for name, same in agreed.items() if not same), None):
            raise SplitError(
                f"the lock `{options.lock}` was made with {self.describe(name)}, not {asked.describe(name)}",
                f"use the lock's options, or {way_out}",
            )
        adopted_rows = self.adopted_rows if asked.sizes == self.sizes else 0
        block = self.block if asked.block is None else asked.block
        columns = {**self.columns, **{role: columns[role] for role in sorted(columns) if role not in self.columns}}
        return replace(asked, columns=columns, adopted_rows=adopted_rows, block=block), options

    def describe(self, name: str) -> str:
        """Word one term for a message."""
        if name == "sizes":
            sizes = {
                part: f"{float(size):.10g}" if size else "of pinned rows alone" for part, size in self.sizes.items()
            }
            return ", ".join(f"{part} {size}" for part, size in sizes.items()) or "no held-out part"
        if name == "columns":
            return " and ".join(f"{role.rstrip('0123456789')} {listed(names)}" for role, names in self.columns.items())
        if name in ("folds", "exact") and not getattr(self, name):
            return "no folds" if name == "folds" else f"no {option('exact')}"
        return option(name, getattr(self, name))

    def _near(self, sizes: Mapping[str, Size]) -> bool:
        """Say whether these could be the sizes that the other tool was asked for."""
        if not self.adopted_rows or set(sizes) != set(self.sizes):
            return False
        shares = {name: Fraction(size, 1 if size < 1 else self.adopted_rows) for name, size in sizes.items()}
        slack = _ADOPTED_SLACK + Fraction(1, self.adopted_rows)
        # A part of pinned rows alone has the size 0, and may have come out at any share.
        return all(not shares[name] or abs(shares[name] - seen) <= slack for name, seen in self.sizes.items())


def folded(name: object) -> str:
    """Return a column's name as a lock compares it."""
    return str(name).strip().casefold()


def _all_folded(names: Sequence[str]) -> list[str]:
    return [folded(name) for name in names]
