"""The formats of table files, and which of them a file has. A new format is added to `FORMATS`."""

import codecs
from pathlib import Path
from typing import NamedTuple

from evenfold.errors import SplitError, option
from evenfold.tables.files.encoding import Encoding
from evenfold.tables.files.streams import COMPRESSIONS, first_bytes


class Format(NamedTuple):
    module: str
    reader: str
    extensions: str
    is_text: bool = True


FORMATS = {
    "csv": Format("delimited", "Delimited", ".csv .tsv .tab .psv .txt .data .dat"),
    "jsonl": Format("json_records", "JsonLines", ".jsonl .ndjson"),
    "json": Format("json_records", "JsonArray", ".json"),
    "lines": Format("lines", "Lines", ".libsvm .svm"),
    "blocks": Format("lines", "Blocks", ".conll .conllu .iob .iob2 .bio"),
    "parquet": Format("parquet", "Parquet", ".parquet .pq", is_text=False),
    "arrow": Format("feather", "Feather", ".arrow .feather .ipc", is_text=False),
    "xlsx": Format("excel", "Excel", ".xlsx", is_text=False),
}
_BY_EXTENSION = {extension: name for name, each in FORMATS.items() for extension in each.extensions.split()}
_SPELLED = {"tsv": "csv", "ndjson": "jsonl", "feather": "arrow", "excel": "xlsx", "conll": "blocks"}
_CONVERSIONS = {
    ".xls .xlsb .xlsm .ods": "open it in a spreadsheet program, and save it as .xlsx or .csv",
    ".zip .tar .tgz .7z .rar": "unpack it, and give the file or the folder that was inside",
    ".bz2 .xz .lz4 .snappy": "unpack it; text is read as it is, or from .gz or .zst",
    ".arff": 'convert it: pandas.DataFrame(scipy.io.arff.loadarff(FILE)[0]).to_parquet("data.parquet")',
    ".npy .npz": "load it with numpy.load, and pass the arrays to evenfold.split",
    ".pkl .pickle .h5 .hdf5 .sav .dta .sas7bdat .orc .xml": "read it with pandas, and save it with to_parquet",
    ".avro": 'convert it: polars.read_avro(FILE).write_parquet("data.parquet")',
    ".db .sqlite .duckdb": "export the table as CSV or Parquet",
}


def suffix_of(path: Path) -> str:
    """Return `.csv`, or `.csv.gz`."""
    return Path(path.stem).suffix + path.suffix if path.suffix.lower() in COMPRESSIONS else path.suffix


def extension_of(path: Path) -> str:
    """Return `.csv`, for `.CSV` and `.csv.gz` too."""
    return (Path(path.stem) if path.suffix.lower() in COMPRESSIONS else path).suffix.lower()


def usual_format(path: Path) -> str | None:
    return _BY_EXTENSION.get(extension_of(path))


def named_format(given: str | None) -> str | None:
    """Return the table format that the option names, if it names one."""
    name = str(given).lower()
    name = _SPELLED.get(name, name)
    return name if name in FORMATS else None


def format_of(path: Path, given: str | None) -> str:
    """Return the format that was given, or else that of the file's extension."""
    if given is not None and not named_format(given):
        raise SplitError(f"{option('format', given)} is not a format of tables", f"use one of {', '.join(FORMATS)}")
    name = named_format(given) or usual_format(path)
    if name is None:
        require_supported(path)
        raise SplitError(
            f"the format of `{path}` is not known",
            f"use {option('format', 'lines')} if each line is a record, or name another of {', '.join(FORMATS)}",
        )
    if path.suffix.lower() in COMPRESSIONS and not FORMATS[name].is_text:
        raise SplitError(f"`{path}` is compressed, and only text is read so", "unpack it first")
    if name == "json" and given is None:  # JSON Lines often has this extension too.
        start = first_bytes(path, 1024, Encoding(path, None).recode).removeprefix(codecs.BOM_UTF8)
        return name if start.lstrip().startswith(b"[") else "jsonl"
    return name


def require_supported(path: Path) -> None:
    """Refuse a format that is known and is not read, and say how to convert it."""
    extension = extension_of(path)
    hint = next((hint for extensions, hint in _CONVERSIONS.items() if extension in extensions.split()), None)
    if hint:
        raise SplitError(f"`{path}` is in a format that evenfold does not read, {extension}", hint)
