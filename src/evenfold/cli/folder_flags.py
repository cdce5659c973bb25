"""The flags for folders of images and other files."""

import argparse

from evenfold.cli.flags import flag


def add_folder_reading(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    """Add the flags that `check` and `adopt` share with `split`."""
    group = parser.add_argument_group("folders of images and other files")
    flag(group, "--group-pattern", "REGEX", "take the group from each path, as in 'patient(\\d+)'")
    flag(group, "--labels", "FILE", "a table that names the files; other flags can then use its columns", type=str)
    return group


def add_folder_splitting(parser: argparse.ArgumentParser) -> None:
    group = add_folder_reading(parser)
    flag(group, "--resplit", None, "pool a data set that is in parts already, and split it anew")
    flag(group, "--files", "HOW", "copy (default), hardlink, symlink or list")
