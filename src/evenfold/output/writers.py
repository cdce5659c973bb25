"""The writer for each format. A module is loaded only when its format is written."""

from importlib import import_module
from typing import Any

from evenfold.output.aligned import AlignedWriter
from evenfold.output.base import Writer
from evenfold.tables.files.aligned import Aligned
from evenfold.tables.files.source import Source

_WRITERS = {
    "csv": ("text", "DelimitedWriter"),
    "jsonl": ("json_records", "JsonWriter"),
    "json": ("json_records", "JsonArrayWriter"),
    "lines": ("text", "TextWriter"),
    "blocks": ("text", "TextWriter"),
    "parquet": ("columnar", "ParquetWriter"),
    "arrow": ("columnar", "FeatherWriter"),
    "xlsx": ("excel", "ExcelWriter"),
    "folder": ("folders.samples", "FolderWriter"),
    "yolo": ("folders.yolo", "YoloWriter"),
    "coco": ("folders.coco", "CocoWriter"),
    "voc": ("folders.voc", "VocWriter"),
}


def writer_for(source: Source) -> Writer[Any]:
    if isinstance(source, Aligned):
        return AlignedWriter(source, writer_for)
    module, name = _WRITERS[source.format]
    return getattr(import_module(f"evenfold.output.{module}"), name)(source)
