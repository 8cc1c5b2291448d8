"""Removes the reasoning that some models write into their answer, between <think> tags and their kin.

A tag in code, or in the middle of a sentence, is part of the answer. In doubt the text is kept.
"""

import re

_TAG = re.compile(r"<(/?)(think|thinking|thought|reasoning)>")
_UNFINISHED_TAG = re.compile(r"</?[a-z]{0,9}\Z")
_UNFINISHED_WORD = re.compile(r"( [a-z]{0,8})?")
_TALK = re.compile(r" (tags?|blocks?|elements?|tokens?|and|or|is|are)\b")  # as in "<think> tags hold reasoning"
_BEFORE_OPENING = re.compile(r" {0,3}|.*[.!?] ?")  # the line so far
_BEFORE_CLOSING = re.compile(r" {0,3}|.*[\w.!?]")
_FENCE = re.compile(r"^[ \t>]*(`{3,}(?!.*`)|~{3,})", re.M)
_CODE_SPAN = re.compile(r"(`+)(?!`).*?(?<!`)\1(?!`)")


class ReasoningFilter:
    """Takes one passage, piece by piece."""

    def __init__(self) -> None:
        self.answer = ""
        self.began_in_reasoning = False  # a tag closed that never opened: some models' prompts end in <think>
        self._unread = ""
        self._closing_tag = ""  # while inside reasoning
        self._has_seen_tag = False

    def feed(self, piece: str, is_last: bool = False) -> str:
        """What this adds to the answer. Text that may turn out to be a tag is held until the next piece."""
        self._unread += piece
        known = len(self.answer)
        began_in_reasoning = self.began_in_reasoning
        while self._skip_reasoning() and self._read_through_tag(is_last):
            pass
        return self.answer if self.began_in_reasoning != began_in_reasoning else self.answer[known:]

    def _skip_reasoning(self) -> bool:
        """False if the reasoning goes on."""
        if not self._closing_tag:
            return True
        _, closed, rest = self._unread.partition(self._closing_tag)
        if not closed:
            self._unread = self._unread[-len(self._closing_tag) :]
            return False
        self._unread = rest
        self._closing_tag = ""
        return True

    def _read_through_tag(self, is_last: bool) -> bool:
        """False if nothing more can be decided yet."""
        tag = _TAG.search(self._unread)
        if not tag:
            unfinished = None if is_last else _UNFINISHED_TAG.search(self._unread)
            self._keep(unfinished.start() if unfinished else len(self._unread))
            return False
        rest = self._unread[tag.end() :]
        self._keep(tag.start())
        if not is_last and _UNFINISHED_WORD.fullmatch(rest):
            return False
        if not self._marks_reasoning(bool(tag[1]), rest):
            self._keep(len(tag[0]))
        elif tag[1]:
            self.answer = ""
            self.began_in_reasoning = True
        else:
            self._closing_tag = f"</{tag[2]}>"
        self._unread = rest
        self._has_seen_tag = True
        return True

    def _marks_reasoning(self, is_closing: bool, rest: str) -> bool:
        if _TALK.match(rest) or (is_closing and self._has_seen_tag):
            return False
        line = self.answer[self.answer.rfind("\n") + 1 :]
        before = _BEFORE_CLOSING if is_closing else _BEFORE_OPENING
        if not before.fullmatch(line) or "`" in _CODE_SPAN.sub("", line):
            return False
        return not _ends_in_code_block(self.answer)  # last, since it reads the whole answer

    def _keep(self, length: int) -> None:
        kept = self._unread[:length]
        self._unread = self._unread[length:]
        self.answer += kept if self.answer else kept.lstrip()


def _ends_in_code_block(text: str) -> bool:
    opening = ""
    for fence in _FENCE.findall(text):
        if not opening:
            opening = fence
        elif fence.startswith(opening):
            opening = ""
    return bool(opening)
