"""The class of each sample, read from its folders."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from evenfold.tables.folders.samples import Sample


@dataclass(frozen=True)
class Classes:
    names: list[str]  # For each sample.
    folders: dict[str, str]  # Each folder that is a class, which every part must have, and its class.

    @property
    def can_balance(self) -> bool:
        """Whether there are classes at all. A folder for each sample makes none."""
        return 1 < len(set(self.names)) < len(self.names)


def find_classes(samples: Sequence[Sample]) -> Classes:
    """A class is the first folder that tells samples apart, and is not a side such as `images`.

    Where there is none, it is the sides that a sample has: so unpaired files are spread evenly, and so are class
    folders that were taken for sides.
    """
    homes = [tuple([file.name.folder for file in sample.files]) or ("",) for sample in samples]
    steps = {home: [folder.split("/") if folder else [] for folder in home] for home in set(homes)}
    sides = {step for each in steps.values() for step in set().union(*each) - set(each[0]).intersection(*each)}
    paths = {home: [step for step in each[0] if step not in sides] for home, each in steps.items()}
    depth = len(os.path.commonprefix(list(paths.values())))  # noqa: RUF071  (these are lists of steps)
    if any(len(path) > depth for path in paths.values()):
        names = {home: "".join(path[depth : depth + 1]) for home, path in paths.items()}
        folders = {
            "/".join(path[: path.index(name) + 1]): name
            for home, name in names.items()
            for path in steps[home]
            if name in path
        }
        return Classes([names[home] for home in homes], folders)
    held = {home: sides & set().union(*each) for home, each in steps.items()}
    common = sides.intersection(*held.values())
    dropped = common if all(each - common for each in held.values()) else set()
    names = {home: " + ".join(sorted(each - dropped)) for home, each in held.items()}
    return Classes([names[home] for home in homes], {})
