"""JSON Lines: one object on each line."""

import codecs
import json
from collections.abc import Hashable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from evenfold.core.arrays import BoolArray
from evenfold.errors import SplitError
from evenfold.tables.files.records import BadRecord, Block, cut_blocks, joined, pieces
from evenfold.tables.files.source import Progress, Reading, empty_error
from evenfold.tables.files.streams import open_text, wide_encoding
from evenfold.tables.files.text import Head, TextSource
from evenfold.values.column import Column

_HINT = "JSON Lines has one whole object on each line; convert a JSON array to that first"


class JsonLines(TextSource):
    """Keys come from the first block of each file, until all are needed. Values are read as text, as types vary."""

    kind = "JSON Lines"
    format = "jsonl"

    def __init__(self, paths: Sequence[Path], suffix: str, reading: Reading, progress: Progress) -> None:
        super().__init__(paths, suffix, reading, progress)
        self.heads = []
        self.types: dict[str, set[type]] = {}
        for path in paths:
            with open_text(path, None) as (stream, _):
                start = stream.read(4)
            if not start.strip() and len(start) < 4:
                raise empty_error(path)
            recode = wide_encoding(start)
            self.heads.append(
                Head(codecs.BOM_UTF8 if recode or start.startswith(codecs.BOM_UTF8) else b"", None, recode)
            )
        self._find_keys(blocks=1)

    def all_names(self) -> Sequence[Hashable]:
        if not self.complete_keys:
            self._find_keys(blocks=None)
        return self.names

    def _find_keys(self, blocks: int | None) -> None:
        self.complete_keys = blocks is None
        for index in range(len(self.paths)):
            with self._faults(index), self._records(index) as (stream, _):
                for block in islice(cut_blocks(stream, None, 1 << 18), blocks):
                    for name, value in (item for record in _objects(block) for item in record.items()):
                        self.types.setdefault(name, set()).add(type(value))
        if not self.types:
            raise SplitError(f"`{self.paths[0]}` has no object with any key", _HINT)
        self.set_names(list(self.types), self.paths[0])

    def parse(self, block: Block, places: Sequence[int]) -> tuple[BoolArray | None, list[pa.Array]]:
        filled, records = None, pieces(block.data, block.bounds)
        if (block.bytes[block.bounds[:-1]] != ord("{")).any():
            filled = pc.match_substring_regex(records, r"\S").to_numpy(zero_copy_only=False)
            records = records.filter(filled)
        names = [str(self.names[place]) for place in places or [0]]
        schema = {
            name: pl.List(pl.String) if self.types[name] - {type(None)} == {list} else pl.String for name in names
        }
        try:
            frame = pl.read_ndjson(joined(records).to_pybytes(), schema=schema) if len(records) else None
        except pl.exceptions.PolarsError:
            frame = None
        if frame is None or len(frame) != len(records):  # Python names the faulty line, or accepts it: NaN, say.
            rows = [[_as_text(record.get(name), kind) for name, kind in schema.items()] for record in _objects(block)]
            frame = pl.DataFrame(rows, schema=schema, orient="row")
        return filled, [frame[name].to_arrow() for name in names[: len(places)]]

    def column(self, place: int, chunks: list[pa.Array]) -> Column:
        name = str(self.names[place])
        return Column(name, pa.chunked_array(chunks), "," if self.types[name] & {int, float} else None, self.locate)


def _objects(block: Block) -> Iterator[dict[str, Any]]:
    for start, line in zip(block.bounds.tolist(), pieces(block.data, block.bounds).to_pylist(), strict=False):
        if line.strip():
            try:
                record = json.loads(line)
            except (ValueError, RecursionError) as error:
                raise BadRecord(
                    block.offset + start,
                    f"is not JSON ({str(getattr(error, 'msg', error)).removesuffix(' at')})",
                    _HINT,
                ) from None
            if not isinstance(record, dict):
                raise BadRecord(block.offset + start, "is not a JSON object", _HINT)
            yield record


def _as_text(value: Any, kind: Any) -> Any:
    if value is not None and kind != pl.String:
        return [_as_text(item, pl.String) for item in (value if isinstance(value, list) else [value])]
    return value if value is None or isinstance(value, str) else json.dumps(value, separators=(",", ":"))
