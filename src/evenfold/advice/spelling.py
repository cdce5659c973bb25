"""Options as a user would type them: as flags in a shell, or as arguments in Python."""

import os
import shlex
from collections.abc import Iterator, Mapping

from evenfold.advice.survey import INDEX

_SWITCHED_OFF = ("header", "quotes")  # The flags that have a `--no-` form.


def flags(options: Mapping[str, object]) -> str:
    return " ".join(word for name, value in options.items() for word in _flag(name, value))


def arguments(options: Mapping[str, object]) -> str:
    return ", ".join(
        f"{name}={value!r}" if is_typeable(value) else f"{name}={stand_in(name)}" for name, value in options.items()
    )


def stand_in(name: str) -> str:
    """Return the words for an option that holds values. Only a time index and the target can."""
    return INDEX if name == "time" else "target"


def is_typeable(value: object) -> bool:
    """Say whether an option is made of names and numbers, as an array of values is not."""
    return all(isinstance(each, str | int | float | tuple) for each in (value if isinstance(value, list) else [value]))


def quoted(text: str) -> str:
    """Return one word for the shell that keeps every character as it is, and is safe to print."""
    if os.name == "nt":  # For PowerShell, which takes curly quotes for quotes too.
        if text.isascii() and text.replace("_", "").replace(".", "").replace("\\", "").isalnum():
            return text
        return '"' + "".join(map(_for_powershell, text)) + '"'
    if text.isprintable():
        return f"'{text}'" if text.startswith("=") and "'" not in text else shlex.quote(text)  # zsh expands `=name`.
    # Bytes are spelled out, so that no line break or escape sequence reaches the terminal.
    return "$'" + "".join(c if c.isalnum() else "".join(f"\\{byte:03o}" for byte in _bytes(c)) for c in text) + "'"


def _bytes(character: str) -> bytes:
    return character.encode("utf-8", "surrogateescape" if "\udc80" <= character <= "\udcff" else "replace")


def _for_powershell(character: str) -> str:
    if not character.isprintable():
        return f"$([char]::ConvertFromUtf32({ord(character)}))"
    return f"`{character}" if character in '`$"\u201c\u201d\u201e' else character


def _flag(name: str, value: object) -> Iterator[str]:
    flag = "--" + name.replace("_", "-")
    if isinstance(value, bool):
        if value or name in _SWITCHED_OFF:
            yield flag if value else f"--no-{name}"
        return
    texts = map(str, value if isinstance(value, list) else [value]) if is_typeable(value) else [stand_in(name).upper()]
    for text in texts:
        # A value that begins with a dash would be taken for a flag.
        yield f"{flag}={quoted(text)}" if text.startswith("-") else f"{flag} {quoted(text)}"
