"""The test vectors that docs/stable.md publishes."""

import datetime as dt
import re
from decimal import Decimal
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs" / "stable.md"

# Values, and the text that each must have.
TEXTS = [
    (7, "7"),
    (7.0, "7"),
    (" 7", "7"),
    ("+7.00", "7"),
    ("007", "007"),
    (-0.0, "0"),
    ("-0", "0"),
    ("100", "100"),
    (2**63 - 1, "9223372036854775807"),
    (-122.23, "-122.23"),
    ("1.50", "1.5"),
    (Decimal("1.500"), "1.5"),
    (1e-7, "0.0000001"),
    ("1e-07", "0.0000001"),
    (12345678.5, "12345678.5"),
    ("1.5E+3", "1500"),
    ("12e45", "12e45"),
    (True, "true"),
    ("TRUE", "true"),
    ("NA", "NA"),
    ("患者\u3000", "患者"),
    (b"\x01\xab", "01ab"),
    (dt.date(2024, 1, 31), "2024-01-31"),
    (dt.datetime(2024, 1, 31), "2024-01-31"),
    (dt.datetime(2024, 1, 31, 12, 30, 0, 250_000), "2024-01-31 12:30:00.25"),
    (dt.datetime(2024, 1, 31, 12, 30, tzinfo=dt.timezone(dt.timedelta(hours=8))), "2024-01-31 04:30:00"),
    ("2024-01-31T12:30:00.250+08:00", "2024-01-31 04:30:00.25"),
    ("2024-01-31T12:30:10Z", "2024-01-31 12:30:10"),
]


def published():
    """Return the rows of the page's table: seed, fields, text, hash, and part and fold."""
    rows = re.findall(
        r"^\| (\d+) \| (.+?) \| `(.+?)` \| `([0-9a-f]{16})` \| (\w+) \| (-?\d) \|$", PAGE.read_text("utf-8"), re.M
    )
    assert len(rows) >= 6
    return [
        (int(seed), re.findall("`(.*?)`", ids), text, int(digest, 16), part, int(fold))
        for seed, ids, text, digest, part, fold in rows
    ]
