"""A list that plug-ins add to for as long as they run."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

T = TypeVar("T")


class Registry(Generic[T]):
    def __init__(self) -> None:
        self._entries: list[tuple[int, T]] = []

    @contextmanager
    def using(self, *values: T, order: int = 0) -> Iterator[None]:
        entries = [(order, value) for value in values]
        self._entries = sorted(self._entries + entries, key=lambda entry: entry[0])
        try:
            yield
        finally:
            self._entries = [entry for entry in self._entries if all(entry is not ours for ours in entries)]

    def __iter__(self) -> Iterator[T]:
        return (value for _, value in self._entries)
