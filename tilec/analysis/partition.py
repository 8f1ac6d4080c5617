"""Disjoint sets."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Generic, TypeVar

T = TypeVar("T", bound=Hashable)


class Partition(Generic[T]):
    """Classes of items. An item that was never joined is a class of its own."""

    def __init__(self) -> None:
        self._parents: dict[T, T] = {}

    def find(self, item: T) -> T:
        """The representative of the item's class."""
        root = item
        while root in self._parents:
            root = self._parents[root]
        while item in self._parents:
            self._parents[item], item = root, self._parents[item]
        return root

    def join(self, first: T, second: T) -> None:
        """Merges two classes. The representative of the first represents both."""
        first, second = self.find(first), self.find(second)
        if first != second:
            self._parents[second] = first
