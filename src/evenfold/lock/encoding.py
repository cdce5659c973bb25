"""No id that must last may rest on a guess at a file's encoding."""

import codecs
from contextlib import suppress

from evenfold.errors import SplitError, option
from evenfold.tables.files.source import Source
from evenfold.tables.roles import Inputs
from evenfold.values.column import is_text, plain_type

_WESTERN, _CENTRAL = "cp1252", "cp1250"
_UNREAD = r"\\x[89a-f][0-9a-f]"  # A reader keeps a byte that it cannot decode as its escape.
_NOT_ASCII = rf"[^\x00-\x7f]|{_UNREAD}"


def given_encoding(inputs: Inputs) -> str | None:
    """Return the encoding that the input was opened with, for a lock to keep."""
    given = inputs.table.reading.encoding if isinstance(inputs.table, Source) else None
    return given and codecs.lookup(given).name


def check_no_guess(inputs: Inputs) -> None:
    """Refuse ids that a guess at the encoding could have misread."""
    source = inputs.table
    if not isinstance(source, Source) or not source.encoding_guessed or not (found := _first_id(inputs, _NOT_ASCII)):
        return
    (where, example), likely = found, source.encoding or "utf-8"
    # An id that is valid UTF-8 is hardly ever anything else, so the bytes that are not lie elsewhere in the file.
    with suppress(UnicodeError):
        example, likely = example.encode(likely).decode(), "utf-8"
    hint = f"give {option('encoding', likely)} if that id is `{example}`"
    # A few accents hardly tell the code pages of Europe apart, so the commonest is offered too.
    with suppress(UnicodeError):
        if likely == _CENTRAL and (western := example.encode(likely).decode(_WESTERN)) != example:
            hint += f", or {option('encoding', _WESTERN)} if it is `{western}`"
    raise SplitError(
        f"the ids are not all ASCII, as in {where}, and the file is neither UTF-8 nor marked, "
        "so another guess at its encoding would move rows",
        f"{hint}, or save the file as UTF-8",
    )


def has_unread_ids(inputs: Inputs) -> bool:
    """Say whether some id has bytes that are not valid in the encoding that it was read in."""
    return _first_id(inputs, _UNREAD) is not None


def _first_id(inputs: Inputs, pattern: str) -> tuple[str, str] | None:
    """Return where the first id that matches is, and its text."""
    for column in (*inputs.key, *inputs.group, *inputs.link):
        if not column.is_matrix and is_text(plain_type(column.arrow.type)):
            texts = column.series()
            if len(rows := texts.str.contains(pattern).arg_true()):
                return f"`{column.name}` in {column.locate(rows[0])}", texts[rows[0]]
    return None
