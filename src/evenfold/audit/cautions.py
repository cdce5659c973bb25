"""The checks that only warn, and the work that they share."""

from collections.abc import Callable, Iterator
from functools import cached_property

from evenfold.audit import drift, near, target, unnamed
from evenfold.audit.findings import Finding
from evenfold.audit.pool import Pool
from evenfold.audit.sample import Sample
from evenfold.ties.copies import Copies
from evenfold.values.guesses import Entity


class Cautions:
    def __init__(self, pool: Pool, copies: Callable[[], Copies]) -> None:
        self._pool, self._copies = pool, copies

    @cached_property
    def sample(self) -> Sample:
        return Sample(self._pool, [*self._copies().ids, *self._pool.named("key", "group", "link")])

    @cached_property
    def _entities(self) -> dict[int, Entity]:
        return unnamed.find_entities(self.sample, self._copies().ids)

    def check(self, kind: str) -> Iterator[Finding]:
        checks: dict[str, Callable[[], Iterator[Finding]]] = {
            "near_duplicate": lambda: near.near_duplicates(self._pool, self._copies()),
            "hidden_group": lambda: unnamed.hidden_groups(self._pool, self._entities),
            "interleaved": lambda: unnamed.interleaved(self.sample, self._entities),
            "target_proxy": lambda: target.proxies(self.sample),
            "missing_class": lambda: target.missing_classes(self._pool),
            "drift": lambda: drift.drift(self.sample),
        }
        return checks[kind]()
