"""Files that are named as text, and whose first bytes show that they are something else."""

import re
from pathlib import Path

from evenfold.errors import SplitError

# How such a file starts, what it is, and what to do about it.
_SIGNATURES = (
    (rb"\x1f\x8b\x08", "compressed with gzip", "unpack it, or rename it to `{name}.gz`"),
    (rb"\x28\xb5\x2f\xfd", "compressed with Zstandard", "unpack it, or rename it to `{name}.zst`"),
    (rb"BZh\d1AY&SY", "compressed with bzip2", "unpack it"),
    (rb"\xfd7zXZ\x00", "compressed with xz", "unpack it"),
    (rb"PK\x03\x04", "a zip archive or a workbook", "unpack it, or if it is a workbook, rename it to `{stem}.xlsx`"),
    (rb"\xd0\xcf\x11\xe0\xa1\xb1", "an old Office file", "open it in a spreadsheet program, and save it as .xlsx"),
    (rb"PAR1\x15", "a Parquet file", "rename it to `{stem}.parquet`"),
    (rb"ARROW1\x00", "a Feather file", "rename it to `{stem}.feather`"),
    (rb"SQLite format 3\x00", "an SQLite database", "export the table as CSV or Parquet"),
    (rb"version https://git-lfs\.\S+\r?\noid ", "a Git LFS pointer", "fetch the file itself with `git lfs pull`"),
)


def refuse_other_kinds(path: Path, start: bytes) -> None:
    found = next((each for each in _SIGNATURES if re.match(each[0], start)), None)
    if found:
        _, kind, hint = found
        raise SplitError(f"`{path}` is {kind}, and not what its name says", hint.format(name=path.name, stem=path.stem))
