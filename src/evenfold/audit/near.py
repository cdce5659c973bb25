"""Rows that are nearly equal: lightly edited text, and numbers equal to six significant digits."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
import polars as pl

from evenfold.audit.findings import Finding, NotRun
from evenfold.audit.id_columns import LEADING
from evenfold.audit.pool import NONE, Pool, twins_in
from evenfold.core.arrays import BoolArray, FloatArray, IntArray, threaded
from evenfold.core.ranks import draws, order
from evenfold.errors import counted, option
from evenfold.values.content import cell_digests

SIMILAR = 0.75  # The share of their words that two texts must have in common.
_BANDS, _BAND_ROWS = 12, 4
_WORD = r"[\p{Han}\p{Hiragana}\p{Katakana}]|[\w&&[^\p{Han}\p{Hiragana}\p{Katakana}]]+"
_CHUNK = 20_000


def near_duplicates(pool: Pool, names: Sequence[str], exact: dict[str, IntArray]) -> Iterator[Finding]:
    heads = pool.columns.heads
    texts = [name for name in heads if name in names and _is_prose(heads[name])]
    floats = [name for name in names if heads[name].dtype.is_float()]
    if not texts and not floats:
        raise NotRun("no column holds sentences or fractional numbers")
    finders = [_Texts(pool, texts).twins] if texts else []
    finders += [_Numbers(pool, names, floats).twins] if floats else []
    for part, span in pool.later():
        twins = np.max([find(span) for find in finders], axis=0)
        hits = ((twins != NONE) & (exact[part] == NONE)).nonzero()[0]
        if len(hits):
            rows, others = span.start + hits, twins[hits]
            pairs = zip(pool.describe(rows, texts or names), pool.describe(others, texts or names), strict=True)
            yield Finding(
                "near_duplicate",
                part,
                len(hits),
                False,
                f"{counted(len(hits), 'row')} of {part} ({len(hits) / len(span):.2%}) nearly the same as one in "
                f"{pool.parts_of(others)}.",
                f"if they are one record, give them one {option('group')} and split again",
                pool.examples(rows, others, map("  ~  ".join, pairs)),
                [*texts, *floats],
            )


def _is_prose(head: pl.Series) -> bool:
    if head.dtype != pl.String or (head := head.drop_nulls().filter(head.drop_nulls() != "")).is_empty():
        return False
    spaced, words = head.str.contains(r"\pL.*\s|\p{Han}").sum(), head.str.count_matches(_WORD).sum()
    return bool(head.n_unique() > 0.3 * len(head) and 2 * spaced > len(head) and words >= 3 * len(head))


class _Texts:
    """Each later row is compared with one earlier row for each band of its MinHash, so the work is linear."""

    def __init__(self, pool: Pool, names: Sequence[str]) -> None:
        self.text = pl.select(pl.concat_str(pool.columns.whole(names), separator=" ", ignore_nulls=True)).to_series()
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

    def __init__(self, pool: Pool, names: Sequence[str], floats: Sequence[str]) -> None:
        self.pool, self.names = pool, names
        self.scales = {name: float(np.abs(_finite(pool.columns.heads[name])).mean()) or 1.0 for name in floats}
        self.line, weights = np.zeros(pool.rows), 1 + draws(0, 0, LEADING) / 2.0**63
        for name, values, weight in zip(names, pool.columns.whole(names[:LEADING]), weights, strict=False):
            self.line += (
                _finite(values) * (weight / self.scales[name]) if name in floats else cell_digests(values) >> 52
            )

    def twins(self, span: range) -> IntArray:
        by_line = order(_sortable(self.line[: span.stop]))
        at = (is_later := by_line >= span.start).nonzero()[0]
        earlier, slots = by_line[~is_later], at - np.arange(len(at))
        rows = np.tile(by_line[at], 4)
        others = np.concatenate([earlier.take(slots + step, mode="clip") for step in (-2, 1, -1, 0)])
        for names in (*([name] for name in self.names[:LEADING]), self.names[LEADING:]):
            if names and len(rows):
                close = np.all(
                    list(map(self._close, names, self.pool.columns.take(names, np.append(rows, others)))), axis=0
                )
                rows, others = rows[close], others[close]
        twins = np.full(len(span), NONE)
        twins[rows - span.start] = others
        return twins

    def _close(self, name: str, both: pl.Series) -> BoolArray:
        """Compare the first half of some values with the second."""
        if name not in self.scales:
            return np.equal(*cell_digests(both).reshape(2, -1))
        ours, theirs = _finite(both).reshape(2, -1)
        return np.abs(ours - theirs) <= np.maximum(5e-6 * np.abs(ours), min(1e-6, 1e-4 * self.scales[name]))


def _finite(column: pl.Series) -> FloatArray:
    values = column.cast(pl.Float64, strict=False).to_numpy()
    return values if np.isfinite(values).all() else np.nan_to_num(values, nan=-0.7071, posinf=1.4142, neginf=-1.4142)


def _sortable(values: FloatArray) -> IntArray:
    """Return unsigned words that sort as the values do."""
    low, high = values.min(), values.max()
    return ((values - low) * (2.0**63 / max(high - low, 1e-9))).astype(np.uint64)
