"""Small data sets of files. An "image" holds its own name, so that no two are copies."""

from pathlib import Path

from helpers import snapshot


def make(names, content=None, root="photos"):
    for name in names:
        (path := Path(root, name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else (name if content is None else content).encode())


def parts(out="out"):
    """Return the part of each file that is in a part's folder."""
    files = [name.split("/", 1) for name in snapshot(out) if "/" in name]
    assert len({name for _, name in files}) == len(files)
    return {name: part for part, name in files}


def lines(path):
    return Path(path).read_text("utf-8").splitlines()


def notes_of(result):
    return "\n".join(result.notes)
