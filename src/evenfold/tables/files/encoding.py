"""How a file's bytes become text. A file has one encoding, from its first byte to its last."""

import codecs
from pathlib import Path

import numpy as np
import pyarrow as pa

from evenfold.errors import SplitError, option
from evenfold.tables.files.records import BLOCK_BYTES, joined
from evenfold.tables.files.signatures import refuse_other_kinds
from evenfold.tables.files.streams import first_bytes, open_text

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}
_WIDE = ("utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")
_NARROW = ("cp1252", "gb18030", "big5hkscs", "cp932", "cp949", "cp1250", "cp1251")  # Those that Excel saves in.


class Encoding:
    """A file's encoding: that of its byte-order mark, or the one given, or UTF-8, or else chardet's guess.

    ASCII reads alike in all of them, so `name` stays None until other text is met.
    """

    def __init__(self, path: Path, given: str | None) -> None:
        self.path, self.guessed = path, False
        start = first_bytes(path, 1024)
        refuse_other_kinds(path, start)
        marked = next((name for mark, name in _MARKS.items() if start.startswith(mark)), None)
        self.mark = codecs.BOM_UTF8 if marked else b""  # As it stands in the bytes that are cut.
        self.name = marked or _codec(given)
        self.declared = self.name is not None
        if not marked and self.name not in _WIDE and start.count(0) > 3:
            self.name = self._guess(start, _WIDE)
            if self.name is None:
                raise SplitError(f"`{path}` is not text", f"check its extension, or give its {option('encoding')}")
        if self.name in ("utf-16", "utf-32"):
            raise SplitError(f"`{path}` is not in {given}", f"leave out {option('encoding')}")
        self.recode = self.name if self.name in _WIDE else None  # Its bytes can only be cut once they are UTF-8.

    def settled(self) -> str | None:
        """Return `name`, judged by the first lines that are not ASCII, wherever they are. None if there are none."""
        if self.name is None and (sample := _first_other_lines(self.path)):
            self.name = "utf-8" if _is_utf8(sample) else self._guess(sample, _NARROW) or _NARROW[0]
        return self.name

    def decode(self, data: bytes) -> str:
        """A byte that cannot be read stays distinct as its escape. Records are copied as bytes, so none is harmed."""
        return data.decode(
            "ascii" if self.name is None and data.isascii() else self._of_cut_bytes(), "backslashreplace"
        )

    def encode(self, text: str) -> bytes:
        try:
            return text.encode("ascii" if text.isascii() else self._of_cut_bytes())
        except UnicodeError:
            raise SplitError(f"`{text}` cannot be written in {self.name}", "choose plain letters") from None

    def texts(self, cells: pa.Array) -> pa.Array:
        """Decode a freshly made array of bytes."""
        if self.name is None and np.frombuffer(joined(cells), np.uint8).max(initial=0) < 128:
            return cells.view(pa.string())
        if self._of_cut_bytes() == "utf-8":
            try:
                return cells.cast(pa.string())
            except pa.ArrowInvalid:
                self.guessed = not self.declared
        return pa.array(map(self.decode, cells.to_pylist()), pa.string())

    def _of_cut_bytes(self) -> str:
        return "utf-8" if self.recode else self.settled() or "utf-8"

    def _guess(self, sample: bytes, among: tuple[str, ...]) -> str | None:
        import chardet

        self.guessed = True
        return _codec(chardet.detect(sample, include_encodings=among, no_match_encoding=among[0])["encoding"])


def _codec(name: str | None) -> str | None:
    try:
        b"a".decode(name or "ascii", "ignore")  # This refuses codecs that are not for text, such as base64.
        return name and codecs.lookup(name).name.removesuffix("-sig")
    except LookupError:
        raise SplitError(f"there is no encoding called `{name}`", "examples are utf-8, gbk and cp1252") from None


def _first_other_lines(path: Path) -> bytes:
    with open_text(path) as (stream, _):
        while data := stream.read(BLOCK_BYTES):
            if not data.isascii():
                return b"".join(line for line in (data + stream.read(4)).splitlines(True) if not line.isascii())
    return b""


def _is_utf8(sample: bytes) -> bool:
    try:
        codecs.getincrementaldecoder("utf-8")().decode(sample)  # The sample may end within a character.
    except UnicodeError:
        return False
    return True
