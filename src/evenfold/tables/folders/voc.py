"""Pascal VOC: an XML file of objects for each image."""

import re
from dataclasses import dataclass
from pathlib import Path
from xml.parsers import expat

from evenfold.errors import SplitError, shortened
from evenfold.tables.folders.samples import Dataset

_SNIFFED, _START = 20, 4096  # This many bytes of this many files tell whether a folder is VOC's.
_ROOT_TAG = re.compile(rb"<annotation[\s>]")


@dataclass
class Voc(Dataset):
    format = "voc"
    has_objects = True


def read_voc(dataset: Dataset) -> Voc | None:
    """Read the labels, or return None if the data set is not VOC's."""
    starts = [(dataset.root / file.source).read_bytes()[:_START] for file in dataset.first_labels("xml", _SNIFFED)]
    if 2 * sum(bool(_ROOT_TAG.search(start)) for start in starts) <= len(starts):
        return None
    voc = Voc(**vars(dataset))
    voc.pair_with_labels("xml")
    for sample in voc.samples:
        if sample.label:
            sample.objects = _Label(voc.root / sample.label.source).read()
    return voc


class _Label:
    """One file's objects. Expat is used directly because it knows the line of each element."""

    def __init__(self, path: Path) -> None:
        self.path, self.parser = path, expat.ParserCreate()
        self.open: list[str] = []
        self.text: list[str] = []
        self.objects: list[str] = []
        self.line = 0  # Where the latest object starts.

    def read(self) -> list[str]:
        self.parser.StartElementHandler = self._start
        self.parser.EndElementHandler = self._end
        self.parser.CharacterDataHandler = self.text.append
        try:
            self.parser.Parse(self.path.read_bytes(), True)
        except expat.ExpatError as error:
            raise self._error(error.lineno, f"is not valid XML ({expat.ErrorString(error.code)})") from None
        except SplitError:
            raise
        except (ValueError, LookupError):
            raise self._error(1, "declares an encoding that XML readers lack; use UTF-8") from None
        return self.objects

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self.open.append(tag)
        self.text.clear()
        if self.open[1:] == ["object"]:
            self.objects.append("")
            self.line = self.parser.CurrentLineNumber

    def _end(self, tag: str) -> None:
        place, text = self.open[1:], "".join(self.text).strip()
        self.open.pop()
        if place == ["object", "name"]:  # An object's parts, such as a hand, have names too.
            self.objects[-1] = text
        elif place == ["object"] and not self.objects[-1]:
            raise self._error(self.line, "has an object without a name")
        elif place[:2] == ["object", "bndbox"] and tag in ("xmin", "ymin", "xmax", "ymax"):
            try:
                float(text)
            except ValueError:
                raise self._error(self.parser.CurrentLineNumber, f"has `{shortened(text)}` for `{tag}`") from None

    def _error(self, line: int, fault: str) -> SplitError:
        return SplitError(f"`{self.path}`, line {line}, {fault}", "correct that label, or move it away with its image")
