"""Cut runs into messages. Each candidate is written out and measured, so fences, escapes and padding all count."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby

from adapters.markdown.runs import Dialect, Piece, Run

_TINY = 200  # a last piece shorter than this takes some text from the one before
_SPACE = re.compile(r"\s*")


def split(runs: Sequence[Run], dialect: Dialect, reserve: int) -> Iterator[Piece]:
    splitter = _Splitter(runs, dialect, reserve)
    start = splitter.next_start(0)
    while start < len(splitter.text):
        end = splitter.cut(start)
        if splitter.text[start:end].strip():
            yield splitter.piece(start, end)
        start = splitter.next_start(end)


def _offsets(runs: Sequence[Run]) -> list[int]:
    return list(accumulate((len(run.text) for run in runs), initial=0))


class _Splitter:
    def __init__(self, runs: Sequence[Run], dialect: Dialect, reserve: int) -> None:
        self.text = "".join(run.text for run in runs).rstrip()
        self._dialect = dialect
        self._reserve = reserve
        self._blocks = {at for at, run in zip(_offsets(runs), runs, strict=False) if run.text == "\n\n"}
        # Every candidate is written out, so the fewer runs the better.
        alike = groupby(runs, key=lambda run: run.marks)
        self._runs = [Run("".join(run.text for run in group), marks) for marks, group in alike]
        self._offsets = _offsets(self._runs)

    def next_start(self, at: int) -> int:
        """Skip the space between two pieces, but not the indentation of a line of code."""
        space = _SPACE.match(self.text, at)
        assert space
        if space.end() == len(self.text) or not self._runs[self._index(space.end())].mark("pre"):
            return space.end()
        return at + space[0].rfind("\n") + 1

    def piece(self, start: int, end: int) -> Piece:
        end = start + len(self.text[start:end].rstrip())
        runs = [
            Run(self.text[max(start, self._offsets[i]) : min(end, self._offsets[i + 1])], self._runs[i].marks)
            for i in range(self._index(start), bisect_left(self._offsets, end))
        ]
        return self._dialect.write(runs)

    def cut(self, start: int) -> int:
        """Where the piece that begins at `start` ends."""
        size = len(self.text)
        if size - start <= self._dialect.limit and self._fits(start, size):
            return size
        ends = range(start + 1, min(size, start + self._dialect.limit) + 1)
        longest = start + max(1, bisect_left(ends, True, key=lambda end: not self._fits(start, end)))
        if size - _TINY > start + _TINY:
            longest = min(longest, size - _TINY)
        return next((end for end in self._candidates(start, longest) if self._fits(start, end)), start + 1)

    def _candidates(self, start: int, longest: int) -> Iterator[int]:
        """Ends, best first: after a block, at a blank line in code, after a line, a word, a grapheme."""
        import regex  # its Unicode tables take a mebibyte, and most answers are never split

        # One character more shows whether the last grapheme ends at `longest`.
        graphemes = regex.finditer(r"\X", self.text, pos=start, endpos=longest + 1)
        ends = [match.end() for match in graphemes if match.end() <= longest]
        ends.reverse()
        late = [end for end in ends if end - start > (longest - start) // 3]  # an early cut would waste a message
        yield from (end for end in late if end in self._blocks)
        for separator in ("\n\n", "\n", " "):
            yield from (end for end in late if self.text.startswith(separator, end))
        yield from ends
        yield from range(longest, start, -1)  # one grapheme is longer than a message

    def _fits(self, start: int, end: int) -> bool:
        return self._dialect.room(self.piece(start, end)) >= self._reserve

    def _index(self, offset: int) -> int:
        return bisect_right(self._offsets, offset) - 1
