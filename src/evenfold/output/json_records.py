"""Write JSON Lines and JSON arrays, with each object as it was typed."""

import json
from typing import TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from evenfold.core.arrays import IntArray
from evenfold.output.text import TextWriter
from evenfold.tables.files.json_records import JsonArray, JsonRecords
from evenfold.tables.files.records import Block

J = TypeVar("J", bound=JsonRecords)


class JsonWriter(TextWriter[J]):
    def spell(self, values: dict[str, str | int]) -> bytes:
        return json.dumps(values)[1:-1].encode()

    def gaps(self, block: Block) -> tuple[IntArray, pa.Array]:
        """The new keys follow the last value, before any white space that leads to the closing brace."""
        texts = pc.ascii_rtrim_whitespace(block.records.view(pa.string())).view(pa.binary())
        texts = pc.ascii_rtrim_whitespace(pc.binary_slice(texts, 0, -1).view(pa.string())).view(pa.binary())
        return block.bounds[:-1] + pc.binary_length(texts).to_numpy(), pc.if_else(pc.ends_with(texts, "{"), b"", b", ")


class JsonArrayWriter(JsonWriter[JsonArray]):
    def first(self, records: pa.Buffer) -> pa.Buffer:
        return records[records.to_pybytes().index(b"{") :]

    def closing(self) -> bytes:
        return self.source.closing
