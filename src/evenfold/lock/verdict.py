"""Where each unit belongs, from all that a lock knows of it. Memory and Spark gather the evidence; this weighs it.

A known id is a *claim* on its unit. An entry whose id is absent, or whose row has changed, is *vacant*, and a row
whose id is new, or which has changed, is a *stray*. A stray that has the loose id or the digest of a vacant entry is
probably that entry's row, and makes a claim too if chance cannot explain the match.
"""

import math
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from evenfold.core.arrays import BoolArray, IntArray, look_up
from evenfold.lock.places import ASIDE, PLACE, agree

_FALSE_ALARMS = 1e-3  # How often coincidences may pass for known rows, in a table where they are most like them.
_FEWEST_VALUES, _CLOSER_THAN_CHANCE = 20, 3  # The counts of this many values are hardly ever so close by chance.


@dataclass(frozen=True)
class Claims:
    """Row `rows[i]` puts unit `units[i]` in `places[i]`. None stands for 0, 1, 2 and so on."""

    role: str  # Whose id names the row in a message.
    reason: str  # "id", "spelling" or "content"
    rows: IntArray | None
    units: IntArray | None
    places: IntArray  # ASIDE or less claims nothing.

    def at_units(self, values: IntArray) -> IntArray:
        return values if self.units is None else look_up(values, self.units)


@dataclass(frozen=True)
class Matches:
    """Strays beside the vacant entries that they match.

    `pairs` has the stray's `row` and `unit`, the `value` that matched, the entries' `place`, how many `entries` they
    are and how many of those are `absent`, and whether the value is `shared` by a row that is no stray.
    """

    role: str
    reason: str
    pairs: pl.DataFrame
    strays: int = 0
    vacant: int = 0
    chance: float = 0  # That any one stray matches any one entry by coincidence.


@dataclass
class Verdict:
    """Add every claim by id, then weigh the matches by spelling and by content, and then close."""

    unit_count: int
    claims: list[Claims] = field(default_factory=list)
    recognised: list[Claims] = field(default_factory=list)  # The strays that are surely known rows.
    _undecided: list[tuple[Matches, pl.DataFrame]] = field(default_factory=list)
    _hunches: list[pl.DataFrame] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.places = np.full(self.unit_count, ASIDE, PLACE)  # The highest place claimed for each unit.

    def add(self, claims: Claims) -> None:
        self.claims.append(claims)
        if claims.units is None:
            np.maximum(self.places, claims.places, out=self.places)
        else:
            np.maximum.at(self.places, claims.units, claims.places)

    def weigh(self, matches: Matches) -> None:
        """Turn the matches that are beyond chance into claims, and keep the others as hunches."""
        met = matches.pairs.filter(self._met(matches.pairs))
        pairs = matches.pairs.join(met, ["value", "place"], "anti").join(met, ["value", "row"], "anti")
        # An entry that a row in its own place explains is no evidence about any other row.
        explained = met["value"].n_unique()
        reshuffled = _is_reshuffle(matches)
        if reshuffled or _beyond_chance(matches.pairs, matches.strays * matches.vacant * matches.chance):
            self.recognised.append(_claims(matches, met))
        expected = max(matches.strays - explained, 1) * max(matches.vacant - explained, 1) * matches.chance
        sure = ~pl.col("shared") & (reshuffled or _beyond_chance(pairs, expected))
        one_place = pl.col("place").n_unique().over("value") == 1
        few_strays = pl.len().over("value") <= pl.col("absent")
        self._hunches.append(pairs.filter(~sure & one_place & few_strays))
        self._undecided.append((matches, pairs.filter(sure & ~one_place)))
        self.recognised.append(_claims(matches, pairs.filter(sure)))
        self.add(_claims(matches, pairs.filter(sure & one_place)))

    def close(self) -> BoolArray:
        """Settle what is left, and mark the units that are claimed for two places."""
        for matches, pairs in self._undecided:
            unmet = pairs.join(pairs.filter(self._met(pairs)), ["value", "row"], "anti")
            if matches.reason == "content":
                # One copy of rows that have left two places need not be either of them, so it takes the safer place.
                lone = pl.col("unit").n_unique().over("value") == 1
                self._hunches.append(unmet.filter(lone))
                unmet = unmet.filter(~lone)
            self.add(_claims(matches, unmet))
        clashing = np.zeros(self.unit_count, bool)
        for claims in self.claims:
            if len(claims.places):
                unmet_claims = (claims.places > ASIDE) & ~agree(claims.places, claims.at_units(self.places))
                clashing[unmet_claims if claims.units is None else claims.units[unmet_claims]] = True
        unclaimed = self.places == ASIDE
        for hunches in self._hunches:  # Following a hunch does no harm where nothing speaks against it.
            units, places = hunches["unit"].to_numpy(), hunches["place"].to_numpy()
            np.maximum.at(self.places, units[unclaimed[units]], places[unclaimed[units]])
        return clashing

    def witnesses(self, unit: int) -> dict[int, tuple[str, int, str]]:
        """Return, for each place that is claimed for a unit, the role, row and reason of one claim."""
        found: dict[int, tuple[str, int, str]] = {}
        for claims in self.claims:
            own = np.array([unit]) if claims.units is None else (claims.units == unit).nonzero()[0]
            places, firsts = np.unique(claims.places[own], return_index=True)
            for place, at in zip(places.tolist(), own[firsts].tolist(), strict=True):
                if place > ASIDE and place not in found:
                    row = at if claims.rows is None else int(claims.rows[at])
                    found[place] = claims.role, row, claims.reason
        return dict(sorted(found.items()))

    def _met(self, pairs: pl.DataFrame) -> BoolArray:
        settled = self.places[pairs["unit"].to_numpy()]
        return agree(pairs["place"].to_numpy(), settled) & (settled > ASIDE)


def rules_out_chance(matches: Matches) -> bool:
    """Say whether even one of these matches would be beyond chance."""
    return matches.strays * matches.vacant * matches.chance < _FALSE_ALARMS


def _beyond_chance(pairs: pl.DataFrame, expected: float) -> bool:
    """Say whether far more values match than the `expected` coincidences. The bound is on a Poisson tail."""
    matched = pairs.filter(~pl.col("shared"))["value"].n_unique()
    return not expected or matched * math.log(expected) - math.lgamma(matched + 1) < math.log(_FALSE_ALARMS)


def _is_reshuffle(matches: Matches) -> bool:
    """Say whether the strays are the vacant entries over again, as when keys that number the rows have shifted.

    Rows that say little match by chance, but not as many times each: the counts of a value in two fresh draws differ by
    about their root. Values that never repeat show nothing in this way.
    """
    value, pairs = pl.col("value"), matches.pairs
    if matches.reason != "content" or pairs.is_empty():
        return False
    entries = pairs.unique(["value", "place"]).group_by(value).agg(pl.col("entries", "absent").sum(), pl.any("shared"))
    counts = entries.join(pairs.group_by(value).agg(strays=pl.col("row").n_unique()), "value")
    before, now, absent = (counts[name].to_numpy().astype(np.int64) for name in ("entries", "strays", "absent"))
    shared = counts["shared"].to_numpy()
    unmatched = max(matches.strays - now.sum(), 0) + matches.vacant - np.count_nonzero(~shared)
    telling = ~shared | (before > absent)  # Rows that only left say nothing if their like is still there.
    before, now = before[telling], now[telling]
    if len(before) < _FEWEST_VALUES or np.minimum(before, now).max() < 2:
        return False
    return (np.abs(before - now).sum() + unmatched) * _CLOSER_THAN_CHANCE < np.sqrt(before).sum()


def _claims(matches: Matches, pairs: pl.DataFrame) -> Claims:
    return Claims(matches.role, matches.reason, *(pairs[name].to_numpy() for name in ("row", "unit", "place")))
