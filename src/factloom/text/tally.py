"""A count of things to report once, with the first few as examples."""

from collections.abc import Iterable
from typing import Any

from factloom.errors import shown


class Tally:
    KEPT = 3

    def __init__(self, items: Iterable[Any] = ()) -> None:
        self._count = 0
        self.first: list[Any] = []
        for item in items:
            self.add(item)

    def add(self, item: Any) -> None:
        self._count += 1
        if self._count <= self.KEPT:
            self.first.append(item)

    def __len__(self) -> int:
        return self._count

    def __str__(self) -> str:
        more = ", ..." if len(self) > self.KEPT else ""
        return f"{len(self):,} ({', '.join(map(shown, self.first))}{more})"


class Lines(Tally):
    KEPT = 10

    def __str__(self) -> str:
        lines = list(map(str, dict.fromkeys(self.first))) + ["..."] * (len(self) > self.KEPT)
        return f"{len(self):,} (line{'s' * (len(lines) > 1)} {', '.join(lines)})"
