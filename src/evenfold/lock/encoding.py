"""No id that must last may rest on a guess at a file's encoding."""

import codecs
from contextlib import suppress

from evenfold.errors import SplitError, option
from evenfold.tables.files.source import Source
from evenfold.tables.roles import Inputs
from evenfold.values.column import is_text, plain_type


def remembered_encoding(inputs: Inputs) -> str | None:
    """Return the encoding that the user gave, for a lock to keep. Refuse ids that a guess could have misread."""
    source = inputs.table
    if not isinstance(source, Source) or source.encoding is None:
        return None
    if not source.encoding_guessed:
        return source.reading.encoding and codecs.lookup(source.reading.encoding).name
    for column in (*inputs.key, *inputs.group, *inputs.link):
        if column.is_matrix or not is_text(plain_type(column.arrow.type)):
            continue
        texts = column.series()
        if len(rows := (texts.str.len_bytes() > texts.str.len_chars()).arg_true()):
            raise _guess_error(source, column.name, texts[rows[0]], column.locate(rows[0]))
    return None


def _guess_error(source: Source, name: str, example: str, where: str) -> SplitError:
    likely = source.encoding or ""
    # An id that is valid UTF-8 is hardly ever anything else, so the bytes that are not lie elsewhere in the file.
    with suppress(UnicodeError):
        example, likely = example.encode(likely).decode(), "utf-8"
    return SplitError(
        f"`{name}` has ids that are not ASCII, first in {where}, and the file is neither UTF-8 nor marked; "
        "another guess at its encoding would move rows",
        f"give {option('encoding', likely)} if that id is `{example}`, or save the file as UTF-8",
    )
