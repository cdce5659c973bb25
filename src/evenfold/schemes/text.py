"""A summary as plain text."""

from collections.abc import Sequence

import numpy as np
from rich.cells import cell_len

from evenfold.errors import counted, option, printable, shortened
from evenfold.schemes.summary import Balance, FoldRows, Summary, by_part

_MOST_ROWS, _MOST_FOLDS = 12, 10


def summary_text(summary: Summary, notes: Sequence[str] | None = None) -> str:
    sizes, total = summary.sizes, sum(summary.layout.sizes)
    rows = [["part", f"{summary.noun}s", "share", *(["first", "last"] if summary.spans else [])]]
    rows += [[name, f"{size:,}", f"{size / total:.1%}", *summary.spans.get(name, ())] for name, size in sizes.items()]
    blocks = [table_text(rows)]
    if summary.fold_rows or summary.layout.fold_names:
        blocks.append(_folds_text(summary))
    elif folds := summary.fold_sizes:
        spread = f"{min(folds):,}" + (f" to {max(folds):,}" if max(folds) > min(folds) else "")
        blocks[0] += f"\ntrain is in {len(folds):,} folds of {spread} {summary.noun}s"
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


def _folds_text(summary: Summary) -> str:
    folds = summary.fold_rows or [FoldRows(sum(summary.fold_sizes) - size, size) for size in summary.fold_sizes]
    span = ["first", "last"] if folds[0].val_span else []
    rows = [["fold", "train", *span, "val", *span]]
    for name, fold in zip(summary.layout.fold_names or range(len(folds)), folds[:_MOST_ROWS], strict=False):
        rows.append(
            [shortened(name, 40), f"{fold.train_rows:,}", *fold.train_span, f"{fold.val_rows:,}", *fold.val_span]
        )
    if len(folds) > _MOST_ROWS:
        rows.append([f"and {len(folds) - _MOST_ROWS:,} more"])
    return table_text(rows)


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
    if summary.lock and summary.lock.started:
        rows = counted(summary.lock.new, summary.noun)
        return f"Locked: this run started a new lock, and its {rows} will keep their places when data is added."
    if lock := summary.lock:
        counts = f"{counted(lock.kept, summary.noun)} kept, {lock.new:,} new, {lock.absent:,} absent"
        shortfall = f", {lock.shortfall:,} short of balance" if lock.shortfall else ""
        return f"Locked: known {summary.noun}s never move, and new ones repair the balance ({counts}{shortfall})."
    if summary.per:
        return f"By time: inside each value of `{summary.per}`, each part lies after the one before it."
    return {
        "stable": "Stable: no row ever moves when data is added, and sizes are approximate.",
        "time": "By time: each part lies after the one before it.",
        "ordinary": f"Ordinary: new data may move rows; {option('lock')} or {option('stable')} prevents that.",
    }[summary.stability]
