"""The options that a lock was made with, which later runs must share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from evenfold.core.sizes import TRAIN, UNUSED, Size
from evenfold.core.stable import held_shares
from evenfold.errors import SplitError, listed, on_command_line, option
from evenfold.options import Options

_ADOPTED_SLACK = Fraction(1, 20)


@dataclass(frozen=True)
class Terms:
    sizes: Mapping[str, Size]
    folds: int
    seed: int
    columns: Mapping[str, Sequence[str]]  # The id columns of each role.
    adopted_rows: int = 0  # Set while the sizes are only those seen in another tool's split of this many rows.

    @classmethod
    def of(cls, options: Options, columns: Mapping[str, Sequence[str]]) -> "Terms":
        sizes = dict(options.sizes)
        if TRAIN in sizes and all(isinstance(size, Fraction) for size in sizes.values()):
            held = held_shares(sizes)  # So that train=0.8 and test=0.2 are the same terms.
            sizes = sizes if UNUSED in held else dict(held)
        return cls(sizes, options.folds, options.seed, columns)

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Terms":
        sizes = {name: Fraction(size) if isinstance(size, str) else int(size) for name, size in stored["sizes"].items()}
        return cls(sizes, stored["folds"], stored["seed"], stored["columns"], stored["adopted_rows"])

    def to_dict(self) -> dict[str, Any]:
        sizes = {name: str(size) if isinstance(size, Fraction) else size for name, size in self.sizes.items()}
        return {**vars(self), "sizes": sizes}

    def honour(self, options: Options, columns: Mapping[str, Sequence[str]]) -> tuple["Terms", Options]:
        """Return the terms and options to go on with, or refuse. A run that names no size takes the lock's."""
        if not options.asked:
            options = replace(options, asked=self.sizes, folds=options.folds or self.folds)
        asked = Terms.of(options, columns)
        agreed = {
            "sizes": asked.sizes == self.sizes or self._near(asked.sizes),
            "folds": asked.folds == self.folds,
            "seed": asked.seed == self.seed,
            "columns": _folded(asked.columns) == _folded(self.columns),
        }
        for name in (name for name, same in agreed.items() if not same):
            anew = f"start over with {option('force')}" if on_command_line.get() else "use another lock file"
            raise SplitError(
                f"the lock `{options.lock}` was made with {self._describe(name)}, not {asked._describe(name)}",
                f"use the lock's options, or {anew}, which gives up the old split",
            )
        return self if asked.sizes == self.sizes else replace(self, sizes=asked.sizes, adopted_rows=0), options

    def _near(self, sizes: Mapping[str, Size]) -> bool:
        """Say whether these could be the sizes that the other tool was asked for."""
        if not self.adopted_rows or set(sizes) != set(self.sizes):
            return False
        shares = {name: Fraction(size, 1 if size < 1 else self.adopted_rows) for name, size in sizes.items()}
        slack = _ADOPTED_SLACK + Fraction(1, self.adopted_rows)
        return all(abs(shares[name] - seen) <= slack for name, seen in self.sizes.items())

    def _describe(self, name: str) -> str:
        if name == "sizes":
            return ", ".join(f"{part} {float(size):.10g}" for part, size in self.sizes.items()) or "no held-out part"
        if name == "columns":
            return " and ".join(f"{role.rstrip('0123456789')} {listed(names)}" for role, names in self.columns.items())
        return "no folds" if name == "folds" and not self.folds else option(name, getattr(self, name))


def _folded(columns: Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
    return {role: [name.strip().casefold() for name in names] for role, names in columns.items()}
