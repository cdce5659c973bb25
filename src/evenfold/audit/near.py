"""Rows that are nearly equal: lightly edited text, and numbers equal to six significant digits."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
import polars as pl

from evenfold.audit.findings import Finding, NotRun
from evenfold.audit.pool import NONE, Pool, twins_in
from evenfold.columns.content import cell_digests, combine
from evenfold.core.arrays import FloatArray, IntArray, threaded
from evenfold.core.ranks import draws, order
from evenfold.errors import counted, option

SIMILAR = 0.75  # The share of their words that two texts must have in common.
_BANDS, _BAND_ROWS = 12, 4
_WORD = r"[\p{Han}\p{Hiragana}\p{Katakana}]|[\w&&[^\p{Han}\p{Hiragana}\p{Katakana}]]+"
_CHUNK = 20_000


def near_duplicates(pool: Pool, names: Sequence[str], exact: dict[str, IntArray]) -> Iterator[Finding]:
    texts = [name for name in names if _is_prose(pool.columns[name][:1000])]
    floats = [name for name in names if pool.columns[name].dtype.is_float()]
    if not texts and not floats:
        raise NotRun("no column holds sentences or fractional numbers")
    finders = [_Texts(pool, texts).twins] if texts else []
    if floats:
        finders.append(_Numbers(pool, floats, [name for name in names if name not in floats]).twins)
    for part, span in pool.later():
        twins = np.max([find(span) for find in finders], axis=0)
        hits = ((twins != NONE) & (exact[part] == NONE)).nonzero()[0]
        if len(hits):
            shown = texts or names
            yield Finding(
                "near_duplicate",
                part,
                len(hits),
                False,
                f"{counted(len(hits), 'row')} of {part} ({len(hits) / len(span):.2%}) nearly the same as one in "
                f"{pool.parts_of(twins[hits])}.",
                f"if they are one record, give them one {option('group')} and split again",
                pool.examples(
                    span.start + hits,
                    twins[hits],
                    lambda *rows: "  ~  ".join(pool.describe(row, shown) for row in rows),
                ),  # noqa: B023
                [*texts, *floats],
            )


def _is_prose(head: pl.Series) -> bool:
    if head.dtype != pl.String or (head := head.drop_nulls().filter(head.drop_nulls() != "")).is_empty():
        return False
    spaced = head.str.contains(r"\pL.*\s|\p{Han}").mean()
    return head.n_unique() > 0.3 * len(head) and spaced > 0.5 and head.str.count_matches(_WORD).mean() >= 3  # type: ignore[operator]


class _Texts:
    """Each later row is compared with one earlier row for each band of its MinHash, so the work is linear."""

    def __init__(self, pool: Pool, names: Sequence[str]) -> None:
        self.text = pl.select(
            pl.concat_str([pool.columns[name] for name in names], separator=" ", ignore_nulls=True)
        ).to_series()
        self.marks = np.concatenate(list(threaded(self._sign, range(0, pool.rows, _CHUNK))))

    def _words(self, text: pl.Series) -> pl.Series:
        return text.str.to_lowercase().str.extract_all(_WORD)

    def _sign(self, start: int) -> IntArray:
        """Return the low 16 bits of each minimum, so that a band is one 64-bit word."""
        from rensa import RMinHash

        words = self._words(self.text[start : start + _CHUNK]).to_arrow()
        hashes, offsets = pl.Series(words.values).hash().to_numpy(), words.offsets.to_numpy().astype(np.uint64)
        rows = RMinHash.digest_matrix_from_flat_token_hashes(hashes, offsets, _BANDS * _BAND_ROWS, 0).to_rows()
        return np.fromiter(chain.from_iterable(rows), np.uint32).astype(np.uint16).reshape(len(rows), -1)

    def twins(self, span: range) -> IntArray:
        bands, later = self.marks.view(np.uint64), self.marks[span.start : span.stop]
        best, agreement = np.full(len(span), NONE), np.full(len(span), 0.5 * later.shape[1])
        for band in bands.T:
            found = twins_in(
                np.ascontiguousarray(band[: span.start]), np.ascontiguousarray(band[span.start : span.stop])
            )
            rows = (found != NONE).nonzero()[0]
            agreed = (self.marks[found[rows]] == later[rows]).sum(axis=1)
            better = agreed > agreement[rows]
            best[rows[better]], agreement[rows[better]] = found[rows[better]], agreed[better]
        rows = (best != NONE).nonzero()[0]
        if len(rows):
            ours, theirs = self._words(self.text.gather(span.start + rows)), self._words(self.text.gather(best[rows]))
            common, together = ours.list.set_intersection(theirs).list.len(), ours.list.set_union(theirs).list.len()
            best[rows[((common < SIMILAR * together) | (common < 2)).to_numpy()]] = NONE
        return best


class _Numbers:
    """Rounding would part two close numbers whenever a digit changes between them. So rows are put on one line,
    on which close rows stay close, and each is compared with its neighbours."""

    def __init__(self, pool: Pool, floats: Sequence[str], others: Sequence[str]) -> None:
        self.columns = [pool.columns[name] for name in floats]
        self.scales = list(map(_scale, self.columns))
        self.others = [pool.columns[name] for name in others]
        self.line = np.zeros(pool.rows)
        weights = 1 + draws(0, 0, len(floats)) / 2.0**63
        for column, scale, weight in zip(self.columns, self.scales, weights, strict=True):
            self.line += _finite(column) * (weight / scale)
        self.line += (combine(map(cell_digests, self.others), pool.rows) >> 44) * 1.0

    def twins(self, span: range) -> IntArray:
        by_line = order(_sortable(self.line[: span.stop]))
        earlier = by_line[by_line < span.start]
        at = (by_line >= span.start).nonzero()[0]
        later, slots = by_line[at], at - np.arange(len(at))
        twins = np.full(len(span), NONE)
        for step in (-2, 1, -1, 0):
            rows, others = later, earlier.take(slots + step, mode="clip")
            for column, scale in zip(self.columns, self.scales, strict=True):
                ours, theirs = _finite(column.gather(rows)), _finite(column.gather(others))
                close = np.abs(ours - theirs) <= np.maximum(5e-6 * np.abs(ours), min(1e-6, 1e-4 * scale))
                rows, others = rows[close], others[close]
            for column in self.others:
                same = cell_digests(column.gather(rows)) == cell_digests(column.gather(others))
                rows, others = rows[same], others[same]
            twins[rows - span.start] = others
        return twins


def _scale(column: pl.Series) -> float:
    return float(np.abs(_finite(column.gather_every(len(column) // 10_000 + 1))).mean()) or 1.0


def _finite(column: pl.Series) -> FloatArray:
    values = column.cast(pl.Float64).to_numpy()
    return values if np.isfinite(values).all() else np.nan_to_num(values, nan=-0.7071, posinf=1.4142, neginf=-1.4142)


def _sortable(values: FloatArray) -> IntArray:
    """Return unsigned words that sort as the values do."""
    low, high = values.min(), values.max()
    return ((values - low) * (2.0**63 / max(high - low, 1e-9))).astype(np.uint64)
