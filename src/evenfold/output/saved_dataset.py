"""The small files that make a folder of Arrow data one that Hugging Face's `load_from_disk` opens."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import xxhash

from evenfold.errors import SplitError
from evenfold.output.plan import Output
from evenfold.tables.files.metadata import Note, with_features

DATA = "data-00000-of-00001.arrow"
_STATE, _INFO, _PARTS = "state.json", "dataset_info.json", "dataset_dict.json"
_OF_THE_WHOLE = ("splits", "dataset_size", "download_size", "download_checksums", "size_in_bytes")


@dataclass(frozen=True)
class SavedDataset:
    state: Note
    info: Note

    @classmethod
    def around(cls, paths: Sequence[Path]) -> "SavedDataset | None":
        """Return the saved data set whose files these are, if any."""
        folder = paths[0].parent
        if not ((folder / _STATE).is_file() and (folder / _INFO).is_file()):
            return None
        return cls(_load(folder / _STATE), _load(folder / _INFO))

    def file_names(self, outputs: Sequence[Output]) -> list[str]:
        return [_PARTS, *(f"{output.name}/{name}" for output in outputs for name in (_STATE, _INFO))]

    def describe(self, outputs: Sequence[Output], added: Sequence[Sequence[pa.Field]], folder: Path) -> None:
        """Write the files beside each output's data, which must be there already."""
        info = {key: value for key, value in self.info.items() if key not in _OF_THE_WHOLE}
        for output, fields in zip(outputs, added, strict=True):
            with (folder / output.name / DATA).open("rb") as file:
                # Results are cached under the fingerprint, so other rows must have another.
                fingerprint = hashlib.file_digest(file, xxhash.xxh3_64).hexdigest()
            state = self.state | {"_data_files": [{"filename": DATA}], "_fingerprint": fingerprint, "_split": None}
            _save(folder / output.name / _STATE, state)
            _save(folder / output.name / _INFO, with_features(info, fields))
        _save(folder / _PARTS, {"splits": [output.name for output in outputs if "/" not in output.name]})


def _load(path: Path) -> Note:
    try:
        return dict(json.loads(path.read_bytes()))
    except (TypeError, ValueError) as error:
        raise SplitError(f"`{path}` is damaged: {error}", "save the data set again") from None


def _save(path: Path, note: Note) -> None:
    path.write_text(json.dumps(note, indent=2), "utf-8")
