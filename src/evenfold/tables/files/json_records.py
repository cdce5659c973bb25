"""JSON objects as rows: one on each line, or all in one array."""

import json
import re
from collections.abc import Hashable, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from evenfold.core.arrays import BoolArray, IntArray, run_starts
from evenfold.errors import SplitError, option
from evenfold.tables.files.cells import Syntax
from evenfold.tables.files.header import SAMPLE_ROWS, is_number
from evenfold.tables.files.json_flat import flat_columns
from evenfold.tables.files.json_values import as_text, joined_chunks, to_arrow
from evenfold.tables.files.records import BLOCK_BYTES, QUOTE, BadRecord, Block, bounds_after, line_end
from evenfold.tables.files.source import Progress, Reading, empty_error
from evenfold.tables.files.streams import first_bytes
from evenfold.tables.files.text import TextSource
from evenfold.values.column import Column

# Keys past those of the first record and this many more are data, not columns. A column for each would take rows
# times keys, so they share one.
MAX_LATE_KEYS = 500
OTHER_KEYS = "(other keys)"
_BACKSLASH = 92
_COMMA = re.compile(rb"\s*,\s*")
_REFUSALS = (ValueError, RecursionError)


class JsonRecords(TextSource):
    """`names` holds the keys met near the start, until `all_names` has looked for more."""

    takes = ("encoding",)
    block_bytes = 2 * BLOCK_BYTES
    hint: str

    def __init__(self, paths: Sequence[Path], suffix: str, reading: Reading, progress: Progress) -> None:
        super().__init__(paths, suffix, reading, progress)
        for encoding in self.encodings:
            encoding.recode = None if encoding.name == "utf-8" else encoding.name
        if len({encoding.recode for encoding in self.encodings}) > 1:
            self.require_one_encoding()
        for file, encoding in enumerate(self.encodings):
            self.read_head(file, first_bytes(encoding.path, BLOCK_BYTES, encoding.recode).removeprefix(encoding.mark))
        self.keys: list[str] = []
        self.most_keys = 0
        self.mixed: set[int] = set()  # The columns whose types clash within a block.
        self.has_all_keys = False
        self._find_keys(everywhere=False)

    def read_head(self, file: int, start: bytes) -> None:
        """Check how a file starts, and extend its head to its first record."""
        raise NotImplementedError

    def decode(self, block: Block, filled: BoolArray | None, shape: type) -> list[Any]:
        """Decode all of a block's objects at once, each as this type."""
        raise NotImplementedError

    def object_text(self, block: Block, row: int, record: bytes) -> bytes:
        return record

    def all_names(self) -> Sequence[Hashable]:
        if not self.has_all_keys:
            self._find_keys(everywhere=True)
        return self.names

    def parse(self, block: Block, file: int, filled: BoolArray | None, places: Sequence[int]) -> list[pa.Array]:
        found = []
        for place, values in zip(places, self._values(block, filled, places), strict=True):
            array, became_text = to_arrow(values)
            if became_text:
                self.mixed.add(place)
            found.append(array)
        return found

    def column(self, place: int, chunks: list[pa.Array]) -> Column:
        values, became_text = joined_chunks(chunks)
        if pa.types.is_null(values.type):
            values = values.cast(pa.string())
        # Numbers that stand among other values, or in quotes, are read as the cells of a text file are.
        is_untyped = became_text or place in self.mixed or _starts_with_fractions(values)
        return Column(str(self.names[place]), values, "," if is_untyped else None, self.locate)

    def _values(self, block: Block, filled: BoolArray | None, places: Sequence[int]) -> list[list[Any]]:
        if max(places, default=-1) < len(self.keys):
            with suppress(*_REFUSALS):
                shape = _shape(tuple(self.keys[place] for place in places), strict=False)
                rows = self.decode(block, filled, shape)
                return [list(map(attrgetter(field), rows)) for field in shape.__struct_fields__]
        objects, known = self._objects(block, filled), set(self.keys)
        return [
            [each.get(self.keys[place]) for each in objects]
            if place < len(self.keys)
            else [as_text({key: each[key] for key in each.keys() - known} or None) for each in objects]
            for place in places
        ]

    def _objects(self, block: Block, filled: BoolArray | None) -> list[dict[str, Any]]:
        with suppress(*_REFUSALS):
            return self.decode(block, filled, dict)
        # Python's own reader names the faulty record, or accepts it: it writes NaN, which JSON lacks.
        objects = []
        for row, record in enumerate(block.records.to_pylist()):
            if filled is None or filled[row]:
                text = self.object_text(block, row, record)
                offset = block.offset + int(block.bounds[row]) + len(record) - len(text)
                try:
                    objects.append(json.loads(text.decode()))
                except UnicodeError:
                    raise BadRecord(offset, "is not UTF-8", f"give the file's {option('encoding')}") from None
                except _REFUSALS as error:
                    problem = str(getattr(error, "msg", error)).removesuffix(" at")
                    raise BadRecord(offset, f"is not JSON ({problem})", self.hint) from None
                if not isinstance(objects[-1], dict):
                    raise BadRecord(offset, "is not a JSON object", self.hint)
        return objects

    def _find_keys(self, everywhere: bool) -> None:
        self.has_all_keys, has_others = True, False
        for file, block in self.blocks(BLOCK_BYTES if everywhere else BLOCK_BYTES // 4):
            if self.keys and not everywhere:
                self.has_all_keys = False
                break
            filled = self.filled(block, file)
            with suppress(*_REFUSALS):
                self.decode(block, filled, _shape(tuple(self.keys), strict=True))
                continue
            with self.faults(file):
                objects = self._objects(block, filled)
            self.most_keys = self.most_keys or len(objects[0]) + MAX_LATE_KEYS
            keys = list(dict.fromkeys(chain(self.keys, *objects)))
            self.keys, has_others = keys[: self.most_keys], len(keys) > self.most_keys
            if has_others:
                break
        if not self.keys:
            raise SplitError(f"`{self.paths[0]}` has no object with any key", self.hint)
        self.set_names([*self.keys, OTHER_KEYS] if has_others else self.keys, self.paths[0])


def _starts_with_fractions(values: pa.ChunkedArray) -> bool:
    first = values[:SAMPLE_ROWS].drop_null().to_pylist() if pa.types.is_string(values.type) else []
    return any("." in value for value in first) and all(map(is_number, first))


@lru_cache(32)
def _shape(keys: tuple[str, ...], strict: bool) -> type[msgspec.Struct]:
    """Return a type that takes these keys and skips the others; or if `strict`, skips these and refuses others."""
    renamed = {f"field{number}": key for number, key in enumerate(keys)}
    fields = [(field, msgspec.Raw if strict else Any, None) for field in renamed]
    return msgspec.defstruct("Row", fields, rename=renamed, forbid_unknown_fields=strict, gc=False)


class JsonLines(JsonRecords):
    kind = "JSON Lines"
    format = "jsonl"
    hint = "JSON Lines has one whole object on each line; `jq -c .` writes that"

    def __init__(self, paths: Sequence[Path], suffix: str, reading: Reading, progress: Progress) -> None:
        super().__init__(paths, suffix, reading, progress)
        self.not_flat: set[tuple[int, ...]] = set()  # The sets of columns for which the short cut has failed.

    def read_head(self, file: int, start: bytes) -> None:
        path = self.paths[file]
        if not start.strip() and len(start) < BLOCK_BYTES // 2:
            raise empty_error(path)
        if re.match(rb"\s*\[\s*(\n\s*\{|\{[^\n]*\s*$)", start):
            raise SplitError(f"line 1 of `{path}` opens a JSON array", f"use {option('format', 'json')}")
        if path.suffix.lower() == ".json" and re.match(rb'\{("[^"]*":\{"0":|"columns":\[)[^\n]*\s*$', start):
            raise SplitError(
                f"`{path}` holds a whole table in one object, as pandas writes it by default",
                'save it with to_json(FILE, orient="records")',
            )
        if path.suffix.lower() == ".json" and re.match(rb'\s*\{\s*(\n|"[^\n]*\[\s*\{[^\n]*\s*$)', start):
            raise SplitError(
                f"`{path}` is neither an array of objects nor has an object on each line",
                "if its records are under a key such as `data`, take them out with `jq .data`; else use `jq -c .`",
            )

    def cut(self, data: bytes, offset: int, last: bool) -> Block:
        return Syntax(quotes=False).cut(data, offset, last)

    def parse(self, block: Block, file: int, filled: BoolArray | None, places: Sequence[int]) -> list[pa.Array]:
        wanted = tuple(places)
        if filled is None and 0 <= max(places, default=-1) < len(self.keys) and wanted not in self.not_flat:
            if (columns := flat_columns(block, [self.keys[place] for place in places])) is not None:
                return columns
            self.not_flat.add(wanted)
        return super().parse(block, file, filled, places)

    def decode(self, block: Block, filled: BoolArray | None, shape: type) -> list[Any]:
        rows: list[Any] = msgspec.json.Decoder(shape).decode_lines(memoryview(block.data)[: block.size])
        if len(rows) != (len(block) if filled is None else np.count_nonzero(filled)):
            raise ValueError("an object is not on a line of its own")
        return rows


class JsonArray(JsonRecords):
    """A record is an object with the comma and the white space before it."""

    kind = "a JSON array"
    format = "json"
    hint = "the file must be one array of objects; `jq .` shows what is wrong with it"

    def read_head(self, file: int, start: bytes) -> None:
        opening = re.match(rb"\s*\[\s*(?=[{\]])", start)
        if opening is None:
            raise SplitError(
                f"`{self.paths[file]}` is not an array of objects",
                "wrap each item in one, with `jq 'map({value: .})'`; for an object on each line, use "
                + option("format", "jsonl"),
            )
        if start[opening.end() :].startswith(b"]"):
            raise empty_error(self.paths[file])
        self.heads[file] += opening[0]

    @property
    def closing(self) -> bytes:
        """What ends every part."""
        end = line_end(self.heads[0])
        return (end if end in self.heads[0].lstrip() else b"") + b"]" + end

    def cut(self, data: bytes, offset: int, last: bool) -> Block:
        array = np.frombuffer(data, np.uint8)
        braces = ((array == ord("{")) | (array == ord("}"))).nonzero()[0]
        braces = braces[_string_edges(array).searchsorted(braces) & 1 == 0]
        closes = array[braces] == ord("}")
        bounds = bounds_after(braces[closes & (np.where(closes, -1, 1).cumsum() == 0)])
        rest = data[bounds[-1] :]
        if last and rest.strip() != b"]":
            start = offset + len(data) - len(rest.lstrip(b", \t\r\n"))
            raise BadRecord(start, "is neither a whole object nor the end of the array", self.hint)
        return Block(data, bounds, offset)

    def filled(self, block: Block, file: int) -> BoolArray | None:
        return None

    def decode(self, block: Block, filled: BoolArray | None, shape: type) -> list[Any]:
        comma = _COMMA.match(block.data)
        if comma is None and block.offset:
            raise ValueError("a comma is missing")
        text = b"".join([b"[", memoryview(block.data)[comma.end() if comma else 0 : block.size], b"]"])
        return msgspec.json.decode(text, type=list[shape])  # type: ignore[valid-type]

    def object_text(self, block: Block, row: int, record: bytes) -> bytes:
        comma = _COMMA.match(record)
        if comma is None and (row or block.offset):
            raise BadRecord(block.offset + int(block.bounds[row]), "lacks a comma after an object", self.hint)
        return record[comma.end() if comma else 0 :]

    def joinable(self, block: Block, file: int) -> Block:
        if not block.data.startswith(b"{"):
            return block
        lead = b"," + self.heads[file].partition(b"[")[2]
        return Block(lead + block.data, np.append(0, block.bounds[1:] + len(lead)))


def _string_edges(array: IntArray) -> IntArray:
    """Return where strings open and close: at each quote that does not follow an odd run of backslashes."""
    is_edge = array == QUOTE
    slashes = (array[:-1] == _BACKSLASH).nonzero()[0]
    if len(slashes):
        first = run_starts(slashes - np.arange(len(slashes))).nonzero()[0]
        lengths = np.diff(first, append=len(slashes))
        is_edge[(slashes[first] + lengths)[lengths & 1 == 1]] = False
    return is_edge.nonzero()[0]
