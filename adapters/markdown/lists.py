"""Lists as their writer meant them."""

import re

from markdown_it.rules_core import StateCore
from markdown_it.token import Token

_BOXES = {" ": "☐ ", "x": "☑ "}
_WITHIN_STEPS = ("ordered_list_open", "bullet_list_open", "fence", "code_block")


def count_on(state: StateCore) -> None:
    """Steps that are each written `1.` count up, even where their details were not indented beneath them."""
    steps = 0
    for index, token in enumerate(state.tokens):
        before = state.tokens[index - 1]
        if token.level == 1 and token.type == "list_item_open" and token.info:
            steps = steps + 1 if token.info == "1" else 0
            token.info = str(steps or token.info)
            if before.type == "ordered_list_open" and steps > 1:
                before.attrs["start"] = steps
        elif token.level == 0 and token.nesting >= 0 and not _is_within_steps(state.tokens[index : index + 4]):
            steps = 0


def _is_within_steps(block: list[Token]) -> bool:
    """A paragraph is, if it is a sentence or leads to code. Otherwise it heads a new list, as `Cons:` does."""
    if block[0].type != "paragraph_open":
        return block[0].type in _WITHIN_STEPS
    return block[1].content.endswith((".", "。", "।")) or block[-1].type == "fence"


def tick_boxes(state: StateCore) -> None:
    for item, _, text in zip(state.tokens, state.tokens[1:], state.tokens[2:], strict=False):
        if item.type == "list_item_open" and text.type == "inline" and (box := re.match(r"\[([ xX])\] ", text.content)):
            text.content = _BOXES[box[1].lower()] + text.content[box.end() :]
