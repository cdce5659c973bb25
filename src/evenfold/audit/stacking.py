"""The pool of parts that came as separate tables: their columns are matched by name, and the tables stacked."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from evenfold.audit.marks import part_marks, withheld_columns
from evenfold.audit.pool import Pool
from evenfold.audit.request import OTHER_PARTS
from evenfold.audit.run import Auditor, Terms, scope_of
from evenfold.core.sizes import UNUSED
from evenfold.errors import SplitError, listed, option
from evenfold.options import Options
from evenfold.schemes.resamples import NO_FOLDS, Resamples
from evenfold.tables.files.source import Source
from evenfold.tables.roles import ROLES, Inputs, gather
from evenfold.tables.stacked import Layer, Slot, Stacked
from evenfold.tables.table import Table, find, resolve
from evenfold.ties.copies import Scope
from evenfold.values.column import Column
from evenfold.values.variety import HEAD, may_be_id, telling_columns

CORPUS_BYTES = 64 << 20  # A larger first part is only streamed when `on` names its text.
_MANY_ROWS = 1 << 23  # Columns that tell this many rows apart will do for any file.


@dataclass(frozen=True)
class Matching:
    """Which columns of the parts are compared."""

    on: Mapping[str, Sequence[str]] = field(default_factory=dict)  # By part.
    ignore: Sequence[str] = ()
    one_origin: bool = False  # The parts were cut from one table, so they spell everything alike.
    is_own: bool = False  # evenfold cut them, so a column that is constant in each, such as a pinned one, is data.
    added: Collection[str] = ()  # Columns that a split wrote beside the data.


class Stacker:
    def __init__(self, tables: Mapping[str, Table], unused: Table | None, options: Options, matching: Matching) -> None:
        """Unused rows are stacked last. They cross nothing, but help to tell a copy from a coincidence."""
        self.parts, self.options, self.matching = list(tables), options, matching
        self.layers = [Layer(name, table) for name, table in tables.items()]
        self.layers += [] if unused is None else [Layer(UNUSED, unused)]
        self.notes: list[str] = []
        if not matching.on:
            for layer in self.layers:
                layer.table.all_names()  # A JSON file may have keys that its first lines do not show.
        self.slots = self._matched_slots()
        self.on = self._on_places() if matching.on else []
        self.table = Stacked(self.layers, self.slots)

    def auditor(self, terms: Terms, resamples: Resamples = NO_FOLDS, is_fold: bool = False) -> Auditor:
        """Read what the checks will need, in as few passes as may be, and fill in the terms."""
        wanted = {role: given for role in ROLES if (given := getattr(self.options, role)) is not None}
        named = self._named(wanted)
        left_out = self._left_out(named)
        if not self.options.exact:
            self.table.as_typed = {*named, *self.on}
        terms = self._searched(terms) if self.on else terms
        compared = self.on or [place for place in range(len(self.slots)) if place not in left_out]
        self.table.load([*named, *(() if terms.streamed else self._first_needed(compared))])
        # Copies are looked for later, once it is known which columns are left out.
        inputs = replace(gather(self.table, replace(self.options, duplicates="apart")), options=self.options)
        if not (self.on or self.matching.is_own or self.table.compared):
            unnamed = [at for at in compared if at not in named]
            if marks := part_marks(self.table, unnamed, len(self.parts)):
                self.notes.append(f"Constant within each part, and so not compared: {self._listed(marks)}.")
            if blank := withheld_columns(self.table, [at for at in unnamed if at not in marks], len(self.parts)):
                self.notes.append(f"Blank throughout a part, and so not compared: {self._listed(blank)}.")
            left_out |= {*marks, *blank}
        sizes = np.diff(self.table.starts)
        part_of = np.arange(len(sizes), dtype=np.int16).repeat(sizes)
        pool = Pool(inputs, self.parts, part_of, self.table.locate, resamples, left_out, is_fold)
        scope = replace(self._scope(inputs, left_out), parts=sizes.tolist())
        return Auditor(pool, replace(terms, scope=scope, notes=self.notes))

    def _scope(self, inputs: Inputs, left_out: Collection[int]) -> Scope:
        scope = scope_of(inputs)
        if self.on:  # The user has said what makes a row itself, so no agreement in it is a coincidence.
            others = [place for place in range(len(self.slots)) if place not in self.on]
            return replace(scope, ignored=others, targets=(), never_ids=self.on, all_equal=True)
        withheld = [place for place in scope.targets if not self._is_shared(place)]
        shared = [place for place in scope.targets if self._is_shared(place)]
        return replace(scope, ignored=[*scope.ignored, *left_out, *withheld], targets=shared)

    def _listed(self, places: Sequence[int]) -> str:
        return listed((self.slots[place].name for place in places), 12)

    def _searched(self, terms: Terms) -> Terms:
        """Look for held-out texts inside earlier ones, if `on` names any text."""
        from evenfold.audit.corpus import search_parts, text_places

        if not (texts := text_places(self.table, self.on, len(self.parts))):
            return terms
        search = search_parts(self.table, texts, len(self.parts))
        self.notes += search.notes
        return replace(terms, search=search, streamed=_bytes_of(self.layers[0].table) > CORPUS_BYTES)

    def _matched_slots(self) -> list[Slot]:
        """Return a slot for each column of the first part."""
        keyed = [_by_key(layer.head) for layer in self.layers]
        times = [self.options.time, self.options.until] if self.options.time_format else []
        formatted = [str(name).strip().casefold() for name in times]
        return [
            Slot(
                self.layers[0].head[at].name,
                [each.get(key) for each in keyed],
                self.matching.one_origin or key in formatted,
            )
            for key, at in keyed[0].items()
        ]

    def _on_places(self) -> list[int]:
        """Find the slots that `on` names. Columns whose names differ between the parts get a new one."""
        on = self.matching.on
        if strangers := [name for name in on if name not in (*self.parts, OTHER_PARTS)]:
            raise SplitError(
                f"{option('on')} names the part {listed(strangers)}", f"the parts are {listed(self.parts)}"
            )
        default = on.get(OTHER_PARTS) or next(iter(on.values()))
        found = [_find_in(layer, on.get(layer.name, default)) for layer in self.layers]
        if not set(map(len, found)) <= {1, count := max(map(len, found))}:
            raise SplitError(
                f"{option('on')} gives the parts different numbers of columns", "give each as many, or one"
            )
        return [self._slot_for([each[number % len(each)] for each in found]) for number in range(count)]

    def _slot_for(self, places: Sequence[int]) -> int:
        """Return the slot that joins these columns of the parts, which is added if there is none."""
        known = [slot.places for slot in self.slots]
        if places in known:
            return known.index(places)
        names = dict.fromkeys(layer.head[at].name for layer, at in zip(self.layers, places, strict=True))
        self.slots.append(Slot("/".join(names), places, self.matching.one_origin))
        return len(known)

    def _is_shared(self, place: int) -> bool:
        return None not in self.slots[place].places

    def _named(self, wanted: Mapping[str, object]) -> list[int]:
        """Return the places of the named columns. Only the target may be lacking in a later part."""
        named = []
        for role, given in wanted.items():
            items = resolve(self.table, "target" if role == "stratify" else role, given)
            for place in (item for item in items if isinstance(item, int)):
                if role != "stratify" and not self._is_shared(place):
                    lacking = self.layers[self.slots[place].places.index(None)].name
                    raise SplitError(f"`{lacking}` lacks the column `{self.slots[place].name}`", "every part needs it")
                named.append(place)
        return named

    def _left_out(self, named: Collection[int]) -> set[int]:
        unshared = {place for place in range(len(self.slots)) if not self._is_shared(place)}
        if len(unshared) == len(self.slots):
            raise SplitError(
                "the parts have no column in common",
                f"check the files and their headers, or say with {option('on')} which column of each part to compare",
            )
        odd = [name for name in self._unshared_names() if name not in self.matching.added]
        if odd and not self.on:
            self.notes.append(f"Not in every part, and so not compared: {listed(dict.fromkeys(odd), 12)}.")
        ignored = {place for place, slot in enumerate(self.slots) if slot.name in self.matching.added}
        for name in self.matching.ignore:
            if name not in odd:
                ignored.update(find(self.table.names, name, "ignore"))
        return (unshared - set(named)) | ignored

    def _unshared_names(self) -> Iterator[str]:
        shared = [slot for slot in self.slots if None not in slot.places]
        for number, layer in enumerate(self.layers):
            used = {slot.places[number] for slot in shared}
            yield from (column.name for at, column in enumerate(layer.head) if at not in used)

    def _first_needed(self, compared: Sequence[int]) -> list[int]:
        """Guess which columns the search for copies will read whole, so that one pass over a file fetches them."""
        if not isinstance(self.layers[0].table, Source) or self.table.compared:
            return []
        head = self.table.head(HEAD)
        return [*telling_columns(head, compared, _MANY_ROWS), *(at for at in compared if may_be_id(head[at]))]


def _by_key(head: Sequence[Column]) -> dict[str, int]:
    """Return the place of each column by its name, whatever its letter case. A repeated name gets a number."""
    places: dict[str, int] = {}
    for place, column in enumerate(head):
        key = column.name.strip().casefold()
        places[key if key not in places else f"{key} {place + 1}"] = place
    return places


def _find_in(layer: Layer, names: Sequence[str]) -> list[int]:
    try:
        return [place for name in names for place in find([column.name for column in layer.head], name, "on")]
    except SplitError as error:
        raise SplitError(f"in `{layer.name}`, {error.message}", error.hint) from None


def _bytes_of(table: Table) -> int:
    """Return roughly how much text a file holds. Most compressions shrink text about threefold."""
    if not isinstance(table, Source):
        return 0
    plain = table.suffix.count(".") == 1 and table.format in ("csv", "jsonl", "lines")
    return sum(size for size, *_ in table.stamps) * (1 if plain else 3)
