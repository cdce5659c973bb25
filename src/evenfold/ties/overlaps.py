"""Every pair of sets that shares a given part of its members, found without comparing all pairs.

Each set lists its members from the rarest. Two sets that overlap enough can pass over only a few members before
they meet their first common one, so they fall into one bucket if each is filed under its first few. A bucket that
is still large is divided by the second common member, and so on. The search is exact, so whether two sets are
paired never depends on the others.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from evenfold.core.arrays import SLICE, BoolArray, IntArray, run_starts, spans, tally, threaded
from evenfold.core.ranks import mix, order
from evenfold.errors import SplitError, counted, option
from evenfold.ties.pairs import NONE, Chains, Edges, collect, distinct, joined, nodes_of

# Sets that all resemble one of them, in a bucket of more than CROWD, are joined for good and not listed in pairs.
# Such a crowd cannot be cut, so smaller ones are joined only where buckets hold more than _MANY_PAIRS.
CROWD, _SMALL_CROWD, _MANY_PAIRS = 1000, 64, 50_000_000
_FILING_COST = 4  # Filing a set in a bucket takes about as long as ruling out this many pairs.
_WORK_PER_MEMBER, _LEAST_WORK = 200, 500_000_000  # The limit, in pairs ruled out. Prose needs under a tenth of it.
_MOST_IN_BUCKET = 100_000_000  # A bucket with more pairs is divided whatever comes of it, in search of its crowds.
_BATCH = 1 << 20  # Entries that are divided at once, which bounds the memory.
SLACK = 1e-9  # So that 3 of 4 is 0.75 however the product rounds.


def overlapping_rows(
    matrix: csr_array, share: float, advance: Callable[[float], None]
) -> tuple[IntArray, IntArray, IntArray]:
    """Return a node for each row of a boolean matrix, and the pairs of nodes whose Jaccard index reaches `share`."""
    matrix.eliminate_zeros()
    members = np.empty(matrix.shape[1], np.int32)
    members[order(tally(matrix.indices, len(members)).astype(np.uint32))] = np.arange(len(members))
    matrix = csr_array((matrix.data, members.take(matrix.indices), matrix.indptr), shape=matrix.shape)
    matrix.sum_duplicates()
    sizes, hashes = np.diff(matrix.indptr), mix(np.arange(1, len(members) + 1, dtype=np.uint64))
    nodes, examples = nodes_of(np.add.reduceat(hashes.take(matrix.indices), matrix.indptr[:-1][sizes > 0]), sizes > 0)
    by_size = order(sizes[examples].astype(np.uint32))
    places = np.full(len(examples) + 1, NONE)
    places[by_size] = np.arange(len(examples))
    search = _Search(matrix[examples[by_size]], share)
    return collect(places[nodes], search.pairs(advance), search.crowds)


@dataclass(frozen=True)
class _Entries:
    """Sets filed in buckets, by bucket and then by size. The sets of a bucket share `depth` members."""

    depth: int
    buckets: IntArray
    sets: IntArray
    passed: IntArray  # How many of the set's members have been passed, shared or not.
    partners: IntArray  # How many of the entries after it could match it.

    def select(self, chosen: BoolArray | IntArray | slice) -> "_Entries":
        return _Entries(self.depth, self.buckets[chosen], self.sets[chosen], self.passed[chosen], self.partners[chosen])


class _Search:
    """A search among distinct sets: the rows of a matrix, shortest first, whose columns go from rare to common."""

    def __init__(self, matrix: csr_array, share: float) -> None:
        self.matrix, self.share = matrix, share - SLACK
        self.sizes = np.diff(matrix.indptr).astype(np.int32)
        self.crowds = Chains(len(self.sizes))
        self._sketches = _sketches(matrix)
        self._spare = self.sizes - np.ceil(self.share * self.sizes).astype(np.int32)  # The most that may go unshared.
        self._work_left = max(_WORK_PER_MEMBER * matrix.nnz, _LEAST_WORK)

    def pairs(self, advance: Callable[[float], None]) -> Iterator[Edges]:
        """Yield the pairs, some of them twice. Those within one of `crowds`, which this fills in, may be left out."""
        zeros = np.zeros(len(self.sizes), np.int32)
        found, filed = self._search(self._file(0, zeros, np.arange(len(zeros), dtype=np.int32), zeros))
        yield found
        done = 0
        for entries in _batches(filed, self._choices(filed)):
            waiting = [entries]
            while waiting:
                found, divided = self._search(waiting.pop())
                yield found
                waiting += _batches(divided, self._choices(divided))
            advance((done := done + len(entries.sets)) / len(filed.sets))

    def _file(self, depth: int, buckets: IntArray, sets: IntArray, passed: IntArray) -> _Entries:
        """A set's partners follow it in its bucket, up to the longest that its remaining members could still match."""
        sizes, high = self.sizes[sets], buckets.astype(np.int64) << 32
        longest = np.clip((sizes - passed + depth) * (1 + 1 / self.share) - sizes, 0, 1 << 31).astype(np.int64)
        partners = (high | sizes).searchsorted(high | longest, "right") - np.arange(1, len(sets) + 1)
        return _Entries(depth, buckets, sets, passed, np.maximum(partners, 0))

    def _choices(self, entries: _Entries) -> IntArray:
        """Return how many members could be each entry's next shared one."""
        unshared = entries.passed - entries.depth
        return np.minimum(self._spare[entries.sets] - unshared + 1, self.sizes[entries.sets] - entries.passed)

    def _divide(self, entries: _Entries) -> tuple[_Entries, IntArray]:
        """File each entry under every member that it could share next. Also return the buckets that they came from."""
        choices = self._choices(entries)
        self._spend(_FILING_COST * int(choices.sum()))
        origins, places = np.arange(len(choices)).repeat(choices), spans(entries.passed, choices)
        at = self.matrix.indptr[entries.sets[origins]] + places
        keys = (run_starts(entries.buckets).cumsum() - 1)[origins] * self.matrix.shape[1] + self.matrix.indices[at]
        by_key = order(keys.astype(np.uint32)) if keys.max(initial=0) < 1 << 32 else keys.argsort(kind="stable")
        # Sets that all passed over one member share it, so the bucket that was opened for that member has them.
        skipped = np.where(places > entries.passed[origins], self.matrix.indices[at - 1], NONE)[by_key]
        starts = run_starts(keys[by_key])
        buckets, firsts = starts.cumsum(dtype=np.int32) - 1, starts.nonzero()[0]
        useful = np.zeros(len(firsts), bool)
        useful[buckets[(skipped != skipped[firsts][buckets]) | ((skipped == NONE) & ~starts)]] = True
        chosen = by_key[kept := useful[buckets]]
        origins, passed = origins[chosen], places[chosen].astype(np.int32) + 1
        return self._file(entries.depth + 1, buckets[kept], entries.sets[origins], passed), entries.buckets[origins]

    def _search(self, entries: _Entries) -> tuple[Edges, _Entries]:
        """Return the pairs in the buckets that are best searched as they are, and the other buckets divided."""
        if not len(entries.sets):
            return joined([]), entries
        starts = run_starts(entries.buckets)
        buckets, firsts = starts.cumsum() - 1, starts.nonzero()[0]
        lows, counts = np.arange(1, len(buckets) + 1), entries.partners
        lengths, pairs = np.diff(firsts, append=len(buckets)), np.add.reduceat(counts, firsts)
        filing = _FILING_COST * np.add.reduceat(self._choices(entries), firsts)
        # A set that shares enough already may share nothing more, so a further division could lose its partners.
        complete = 2 * self.share * self.sizes[entries.sets] <= entries.depth * (1 + self.share)
        divided = (pairs > filing) & ~np.logical_and.reduceat(complete, firsts)
        if lengths.max() > (crowd := CROWD if pairs.sum() < _MANY_PAIRS else _SMALL_CROWD):
            # Where a crowd fills a bucket, only the outsiders need comparing, each with the whole bucket.
            around = self._outsiders(entries.sets, firsts, buckets, crowd) * lengths[buckets]
            otherwise = np.where(divided, filing + np.add.reduceat(counts * complete, firsts), pairs)
            crowded = np.add.reduceat(around, firsts) < otherwise
            lows, counts = np.where(crowded[buckets], (firsts[buckets], around), (lows, counts))
            divided &= ~crowded
        finer, parents = self._divide(replace(entries, buckets=buckets).select(divided[buckets]))
        # Sets with much in common meet again in many finer buckets, which may be more work than it saves.
        divided &= (np.bincount(parents, finer.partners, len(firsts)) < pairs) | (pairs > _MOST_IN_BUCKET)
        now = ((~divided[buckets] | complete) & (counts > 0)).nonzero()[0]
        return self._compare(entries.sets, now, lows[now], counts[now]), finer.select(divided[parents])

    def _outsiders(self, sets: IntArray, firsts: IntArray, buckets: IntArray, crowd: int) -> BoolArray:
        """Join the crowd around the middle set of each large bucket, and mark the entries that are not in it."""
        lengths = np.diff(firsts, append=len(sets))
        middles, large = sets[firsts + lengths // 2][buckets], (lengths > crowd)[buckets]
        asked = (large & (self.crowds.of_node[sets] != self.crowds.of_node[middles])).nonzero()[0]
        asked = asked[self._may_match(sets[asked], middles[asked])]
        alike = asked[self._match(sets[asked], middles[asked])]
        alike = alike[np.bincount(buckets[alike], minlength=len(firsts))[buckets[alike]] >= crowd // 2]
        self.crowds.join(sets[alike], middles[alike])
        return ~large | (self.crowds.of_node[sets] != self.crowds.of_node[middles])

    def _compare(self, sets: IntArray, entries: IntArray, lows: IntArray, counts: IntArray) -> Edges:
        """Compare each of some entries with a run of others."""
        self._spend(int(counts.sum()))

        def sift(some: slice) -> Edges:
            first, second = sets[entries[some]].repeat(counts[some]), sets[spans(lows[some], counts[some])]
            likely = self._may_match(first, second).nonzero()[0]
            return first[likely], second[likely]

        first, second = distinct(*joined(threaded(sift, _runs(counts.cumsum(), SLICE))))
        alike = self._match(first, second)
        return first[alike], second[alike]

    def _may_match(self, first: IntArray, second: IntArray) -> BoolArray:
        """Rule out most pairs: each bit in which two sketches differ stands for a member that is not shared."""
        unshared = np.zeros(len(first), np.int16)
        for words in self._sketches:
            unshared += np.bitwise_count(words.take(first) ^ words.take(second))
        return unshared <= (self.sizes.take(first) + self.sizes.take(second)) * ((1 - self.share) / (1 + self.share))

    def _match(self, first: IntArray, second: IntArray) -> BoolArray:
        both = self.sizes[first] + self.sizes[second]
        self._spend(int(both.sum()) // 2)
        shared = np.zeros(len(first), np.int64)
        for some in _runs(both.cumsum(), 4 * _BATCH):
            shared[some] = np.diff(self.matrix[first[some]].multiply(self.matrix[second[some]]).indptr)
        return shared >= self.share * (both - shared)

    def _spend(self, work: int) -> None:
        self._work_left -= work
        if self._work_left < 0:
            raise SplitError(
                f"too many of these {counted(len(self.sizes), 'row')} are partly alike to compare them all",
                f"raise {option('threshold')}, strip what they have in common, or {option('group')} them",
            )


def _sketches(matrix: csr_array) -> list[IntArray]:
    """Return a few 64-bit words for each set. Each member flips one bit, and longer sets get more words."""
    words = min(1 + 3 * matrix.nnz // (64 * max(matrix.shape[0], 1)), 32)
    bits = mix(np.arange(matrix.shape[1], dtype=np.uint64)) % (64 * words)
    flips = (np.where(bits // 64 == word, 1 << bits % 64, 0) for word in range(words))
    return [np.bitwise_xor.reduceat(flip.take(matrix.indices), matrix.indptr[:-1]) for flip in flips]


def _runs(ends: IntArray, size: int) -> list[slice]:
    """Divide items into runs that weigh about `size`, given the running total of their weights."""
    starts = run_starts((ends - 1) // size).nonzero()[0].tolist()
    return list(map(slice, starts, [*starts[1:], len(ends)]))


def _batches(entries: _Entries, weights: IntArray) -> Iterator[_Entries]:
    """Yield whole buckets, as many at a time as weigh about _BATCH."""
    bounds = np.append(run_starts(entries.buckets).nonzero()[0], len(weights))
    for some in _runs(weights.cumsum()[bounds[1:] - 1], _BATCH):
        yield entries.select(slice(bounds[some.start], bounds[some.stop]))
