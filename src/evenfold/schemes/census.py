"""The facts about ids that a split's notes report, for a table in memory. They are gathered only if notes are read."""

from collections.abc import Mapping

import numpy as np

from evenfold.core.arrays import IntArray
from evenfold.schemes.rows import Census
from evenfold.tables.roles import Inputs
from evenfold.ties.base import NO_TWIN
from evenfold.ties.ids import Identity
from evenfold.values.guesses import FIRST_ROWS, named_like_entities, obvious_entity


def take_census(inputs: Inputs, ids: Mapping[str, Identity], cells: IntArray) -> Census:
    key, seed = ids.get("key"), inputs.options.seed
    lacking = {each.name: int((~each.present).sum()) for each in ids.values() if each.present is not None}
    spelled_na = {each.name: each.count_of("NA", seed) for each in ids.values() if len(each.columns) == 1}
    folded = [] if inputs.options.exact else [each for each in ids.values() if each is not key]
    return Census(
        missing={name: count for name, count in lacking.items() if count},
        spelled_na={name: count for name, count in spelled_na.items() if count},
        twins={each.name: spellings for each in folded if (spellings := each.two_spellings())},
        repeated_key=(key.name, len(key.numbered[1])) if key and key.repeats else None,
        crossing_field=_crossing_field(inputs, cells),
        hidden_group=hidden_group(inputs),
    )


def _crossing_field(inputs: Inputs, cells: IntArray) -> str | None:
    """Of a group such as site and patient, only the finest column is meant to stay whole."""
    if len(inputs.group) < 2:
        return None
    fields = [Identity.of("group", [column], 0, inputs.options.exact) for column in inputs.group]
    finest = max(fields, key=lambda field: field.ties.count)
    return finest.name if np.any(finest.ties.twins(cells) != NO_TWIN) else None


def hidden_group(inputs: Inputs) -> str | None:
    """Return a column whose name and first rows leave little doubt that it should have been the group."""
    if inputs.group or inputs.link or inputs.time:
        return None
    named = {place for places in inputs.places.values() for place in places}
    places = [place for place in named_like_entities(inputs.table.names) if place not in named]
    if not places:
        return None
    heads = inputs.table.head(FIRST_ROWS)
    entity = obvious_entity([heads[place] for place in places if place < len(heads)])
    return entity.name if entity else None
