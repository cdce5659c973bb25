"""Folders whose files are the pieces of one table, as Spark, pandas and Hugging Face write them."""

import json
import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from evenfold.errors import SplitError, listed, option
from evenfold.tables.files.formats import extension_of, named_format, usual_format
from evenfold.tables.files.source import Reading
from evenfold.tables.files.walk import earlier_split

_SHARD = re.compile(r"part-(\w-)?\d{5}|.*\d-of-\d")
_PAPER = ("", ".md", ".txt", ".rst", ".html", ".pdf", ".json", ".yaml", ".yml", ".py", ".sql", ".log", ".crc", ".lock")
_NOTICE = re.compile(r"_|readme|licen[cs]e", re.IGNORECASE)  # Such as Spark's `_SUCCESS`.
# These keep deleted rows in their files, and only their log tells which.
_LOGGED_TABLES = {
    "_delta_log": ("a Delta table", 'polars.scan_delta(FOLDER).sink_parquet("data.parquet")'),
    "metadata/[v0-9]*.metadata.json": (
        "an Iceberg table",
        'polars.scan_iceberg(METADATA).sink_parquet("data.parquet")',
    ),
    ".hoodie": ("a Hudi table", 'spark.read.format("hudi").load(FOLDER).write.parquet("data")'),
}


def find_shards(root: Path, names: Sequence[str], reading: Reading) -> tuple[list[Path], list[str]] | None:
    """Return the files of the table that a folder is, and the others; or None if its files are themselves samples."""
    if reading.files or (reading.format and not named_format(reading.format)):
        return None
    if "dataset_dict.json" in names:
        parts = sorted({str(root / name.partition("/")[0]) for name in names if "/" in name})
        raise SplitError(f"`{root}` holds several Hugging Face data sets", f"give one of {listed(parts)}")
    if "state.json" in names and (saved := _saved_files(root)):
        return saved, []
    shards = _parquet_files(root, names) or _text_shards(root, names, reading)
    if not shards:
        return None
    if earlier_split(root):
        raise SplitError(f"`{root}` is a split already", "give the files to split, or use `check` or `adopt` on it")
    if any("_temporary" in name.split("/") for name in shards):
        raise SplitError(f"`{root}` is still being written, or its job failed", "let it finish, or delete `_temporary`")
    # Spark writes an empty file for an empty partition.
    paths = [root / name for name in shards if (root / name).stat().st_size or usual_format(Path(name)) == "parquet"]
    others = set(names).difference(shards)
    return paths or [root / shards[0]], sorted(name for name in others if PurePosixPath(name).name != "_SUCCESS")


def refuse_logged_tables(paths: Sequence[Path]) -> None:
    """Refuse Parquet files that belong to a table with a log."""
    folders = {folder for parent in {path.absolute().parent for path in paths} for folder in (parent, *parent.parents)}
    for folder in sorted(folders):
        for sign, (kind, export) in _LOGGED_TABLES.items():
            if next(folder.glob(sign), None):
                raise SplitError(
                    f"`{folder}` is {kind}, whose files also hold rows that were deleted",
                    f"export its present rows to another folder: {export}",
                )


def _saved_files(root: Path) -> list[Path]:
    """Return the files that Hugging Face's `save_to_disk` lists. Caches may lie beside them."""
    try:
        return [
            root / PurePosixPath(each["filename"]).name
            for each in json.loads((root / "state.json").read_bytes())["_data_files"]
        ]
    except (ValueError, LookupError, TypeError):
        return []


def _parquet_files(root: Path, names: Sequence[str]) -> list[str]:
    tables = [name for name in names if name.lower().endswith((".parquet", ".pq"))]
    if not tables:
        return []
    refuse_logged_tables([root / name for name in tables])
    others = [Path(name) for name in set(names).difference(tables)]
    data = sorted(path for path in others if extension_of(path) not in _PAPER and not _NOTICE.match(path.name))
    if data and all(map(usual_format, data)):
        raise SplitError(
            f"`{root}` holds Parquet files and also `{data[0]}`",
            f"give '{root}/**/*{Path(tables[0]).suffix}' for rows, or {option('files', 'copy')} to deal whole files",
        )
    papers = [path for path in others if not _NOTICE.match(path.name)]
    # Among many other files, such as texts to classify, a table is only their index.
    return [] if data or len(papers) > len(tables) + 5 else tables


def _text_shards(root: Path, names: Sequence[str], reading: Reading) -> list[str]:
    """Other files are shards only on a sign: their names, Spark's mark of success, or a format that was given."""
    shards = []
    for name in names:
        path = PurePosixPath(name)
        if _NOTICE.match(path.name) and path.suffix.lower() in _PAPER:
            continue
        is_signed = "_SUCCESS" in names or _SHARD.match(path.name)
        if not (reading.format or (is_signed and (usual_format(Path(name)) or not extension_of(Path(name))))):
            return []
        shards.append(name)
    if partitioned := next((name for name in shards if "=" in name.rpartition("/")[0]), None):
        raise SplitError(
            f"`{root}` keeps a column in its folder names, as in `{partitioned}`, and the parts would lose it",
            "write it as Parquet, or without partitionBy",
        )
    return shards
