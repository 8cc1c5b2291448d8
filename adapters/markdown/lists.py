"""Lists as their writer meant them."""

import itertools
import re

from markdown_it.rules_core import StateCore

_BOXES = {" ": "☐ ", "x": "☑ "}
_WITHIN_STEPS = ("ordered_list_open", "bullet_list_open", "fence", "code_block")


def count_on(state: StateCore) -> None:
    """Steps that are each written `1.` count up, even where their details were not indented beneath them."""
    steps = 0
    for before, token in itertools.pairwise(state.tokens):
        if token.level == 1 and token.type == "list_item_open" and token.info:
            steps = steps + 1 if token.info == "1" else 0
            token.info = str(steps or token.info)
            if before.type == "ordered_list_open" and steps > 1:
                before.attrs["start"] = steps
        elif token.level == 0 and token.nesting >= 0 and token.type not in _WITHIN_STEPS:
            steps = 0


def tick_boxes(state: StateCore) -> None:
    for item, _, text in zip(state.tokens, state.tokens[1:], state.tokens[2:], strict=False):
        if item.type == "list_item_open" and text.type == "inline" and (box := re.match(r"\[([ xX])\] ", text.content)):
            text.content = _BOXES[box[1].lower()] + text.content[box.end() :]
