"""A summary as plain text."""

from collections.abc import Sequence

import numpy as np
from rich.cells import cell_len

from evenfold.errors import counted, option, printable, shortened
from evenfold.schemes.summary import Balance, Summary, by_part

_MOST_ROWS, _MOST_FOLDS = 12, 10


def summary_text(summary: Summary, notes: Sequence[str] | None = None) -> str:
    sizes, total = summary.sizes, sum(summary.layout.sizes)
    rows = [["part", "rows", "share", *(["first", "last"] if summary.spans else [])]]
    rows += [[name, f"{size:,}", f"{size / total:.1%}", *summary.spans.get(name, ())] for name, size in sizes.items()]
    blocks = [table_text(rows)]
    if folds := summary.fold_sizes:
        spread = f"{min(folds):,}" + (f" to {max(folds):,}" if max(folds) > min(folds) else "")
        blocks[0] += f"\ntrain is in {len(folds):,} folds of {spread} rows"
    if summary.time_folds:
        rows = [["fold", "train", "first", "last", "val", "first", "last"]]
        for number, fold in enumerate(summary.time_folds[:_MOST_ROWS]):
            rows.append([str(number), f"{fold.train_rows:,}", *fold.train_span, f"{fold.val_rows:,}", *fold.val_span])
        blocks.append(table_text(rows))
    blocks += [_balance_text(summary, balance) for balance in summary.balances[:_MOST_ROWS]]
    lines = [_stability(summary), *(f"note: {note}" for note in (summary.notes if notes is None else notes))]
    return "\n\n".join([*blocks, "\n".join(map(printable, lines))])


def table_text(rows: Sequence[Sequence[str]]) -> str:
    """Align a table: the first column to the left and the others to the right."""
    cells = [[printable(cell) for cell in row] + [""] * (len(rows[0]) - len(row)) for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    lines = []
    for row in cells:
        pads = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        lines.append("  ".join([row[0] + pads[0], *map(str.__add__, pads[1:], row[1:])]).rstrip())
    return "\n".join(lines)


def _balance_text(summary: Summary, balance: Balance) -> str:
    layout, shown = summary.layout, balance.coarse()
    header, counts = list(layout.parts), by_part(shown.counts, layout)
    totals = counts.sum(axis=1)
    if 0 < layout.folds <= _MOST_FOLDS:
        header += layout.cell_names[layout.first_train :]
        counts = np.hstack([counts, shown.counts[:, layout.first_train :]])
    picked = shown.largest(_MOST_ROWS)
    texts = shown.texts()
    rows = [[shortened(balance.name, 40), "all", *header]]
    rows += [[shortened(texts[row], 40), *(f"{count:,}" for count in (totals[row], *counts[row]))] for row in picked]
    if len(texts) > len(picked):
        rows.append([f"and {len(texts) - len(picked):,} smaller"])
    mean, worst = summary.errors(balance)
    return (
        f"{table_text(rows)}\nread as {balance.reading}; off its share by {mean:.2%} on average, {worst:.2%} at worst"
    )


def _stability(summary: Summary) -> str:
    if lock := summary.lock:
        counts = f"{counted(lock.kept, 'row')} kept, {lock.new:,} new, {lock.absent:,} absent"
        shortfall = f", {lock.shortfall:,} short of balance" if lock.shortfall else ""
        return f"Locked: known rows never move, and new rows repair the balance ({counts}{shortfall})."
    return {
        "stable": "Stable: no row ever moves when data is added, and sizes are approximate.",
        "time": "By time: each part lies after the one before it.",
        "ordinary": f"Ordinary: new data may move rows; {option('lock')} or {option('stable')} prevents that.",
    }[summary.stability]
