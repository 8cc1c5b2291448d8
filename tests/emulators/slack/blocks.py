"""Checks Block Kit as Slack does, and says what a person sees of it."""

import json

STYLES = {"bold", "italic", "strike", "code"}
OWN_LINES = ("rich_text_quote", "rich_text_preformatted")


class ApiError(Exception):
    """Slack answers most errors with status 200."""

    def __init__(self, error, status=200, retry_after=None):
        super().__init__(error)
        self.status = status
        self.headers = {"Retry-After": str(retry_after)} if retry_after else {}


def require(condition, error="invalid_blocks"):
    if not condition:
        raise ApiError(error)


def shown(blocks):
    """The text, and each button's value by its label."""
    require(len(blocks) <= 50)
    require(len(json.dumps(blocks, ensure_ascii=False)) <= 13000, "msg_blocks_too_long")
    text = ""
    buttons = {}
    for block in blocks:
        require(block["type"] in ("rich_text", "actions") and block["elements"])
        if block["type"] == "actions":
            buttons |= _buttons(block["elements"])
        else:
            text += "".join(map(_part, block["elements"]))
    return text.removesuffix("\n"), buttons


def _part(part):
    require(part["type"] in ("rich_text_section", *OWN_LINES) and part["elements"])
    for element in part["elements"]:
        require(element["type"] in ("text", "link") and element["text"])
        require(("url" in element) == (element["type"] == "link"))
        require(element.get("style", {}).keys() <= STYLES)
    return "".join(element["text"] for element in part["elements"]) + "\n" * (part["type"] in OWN_LINES)


def _buttons(elements):
    require(len({each["action_id"] for each in elements}) == len(elements) <= 25)
    for each in elements:
        require(each["type"] == "button" and each["text"]["type"] == "plain_text")
        require(1 <= len(each["text"]["text"]) <= 75 and 1 <= len(each["value"]) <= 2000)
    return {each["text"]["text"]: each["value"] for each in elements}
