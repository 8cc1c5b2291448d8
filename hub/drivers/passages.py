"""Turns what a model writes into `Text` events for progress, and into `Passage` events that are final."""

from collections.abc import Callable

from hub.drivers.contract import Event, Passage, Text
from hub.drivers.reasoning import ReasoningFilter

_GAP = "\n\n"


class PassageWriter:
    """A passage is made of blocks. The one being written is a draft, which is void if its response is retried."""

    def __init__(self, emit: Callable[[Event], None]) -> None:
        self.last = ""
        self.begins_in_reasoning = False  # the model omits the opening tag, so text is not shown until it has closed
        self._emit = emit
        self._blocks = ""
        self._draft = ""
        self._block_gap = ""
        self._progress = ReasoningFilter()
        self._progress_gap = ""
        self._shown = 0  # characters of this passage

    def write(self, delta: str) -> None:
        if not delta:
            return
        gap = "" if self._draft else self._block_gap
        self._draft += gap + delta
        added = self._progress.feed(gap + delta)
        if self._progress.began_in_reasoning or not self.begins_in_reasoning:
            self._show(added)

    def end_block(self, whole: str) -> None:
        """`whole` is the CLI's own copy of the draft, which it may not have streamed."""
        streamed = self._draft.removeprefix(self._block_gap)
        if whole.startswith(streamed):
            self.write(whole.removeprefix(streamed))
        self._blocks += self._block_gap + whole
        self._draft = ""
        self._block_gap = _GAP

    def continue_block(self) -> None:
        """The next text goes on from the last block, perhaps in mid-sentence."""
        self._block_gap = ""

    def discard_draft(self) -> None:
        if self._draft:
            self._draft = ""
            self._restart_progress()

    def end_passage(self) -> None:
        whole = ReasoningFilter()
        whole.feed(self._blocks + self._draft, is_last=True)
        self._blocks = self._draft = self._block_gap = ""
        self._show(whole.answer[self._shown :] if whole.answer.startswith(self._progress.answer) else "")
        self._restart_progress()
        if whole.began_in_reasoning or whole.answer:
            self.begins_in_reasoning = whole.began_in_reasoning
        if whole.answer:
            self.last = whole.answer.rstrip()
            self._emit(Passage(self.last))

    def _show(self, text: str) -> None:
        if text:
            self._emit(Text(self._progress_gap + text))
            self._progress_gap = ""
            self._shown += len(text)

    def _restart_progress(self) -> None:
        if self._shown:
            self._progress_gap = _GAP
        self._progress = ReasoningFilter()
        self._shown = 0
