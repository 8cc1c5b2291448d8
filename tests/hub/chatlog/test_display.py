import pytest

from hub.chatlog.display import folded, shown, unfolded
from hub.chatlog.encoding import decode
from hub.chatlog.records import Notice, Result

CLOSING = "The tests pass now: the parser dropped the last line of a file with no newline."
PLAN = "\n".join(f"{number}. Change the module number {number}." for number in range(1, 16))


def original(content, **fields):
    return decode({"role": "log", "content": content, "stdout": content, "command": "x", "exitCode": 0} | fields)


@pytest.mark.parametrize(
    ("record", "text"),
    [
        (original("Done.\nNO_REPLY_NECESSARY\n"), None),
        (original("NO_REPLY_NECESSARY is a keyword"), "NO_REPLY_NECESSARY is a keyword"),
        (original(" \n"), "The agent's answer was empty."),
        (original("", exitCode=3, stderr="a```b"), "The agent failed with exit code 3.\n````\na```b\n````"),
        (Result("NO_REPLY_NECESSARY", earlier=("Checking the inbox.",)), None),
        (Result("Noted.", earlier=("42",)), "42\n\nNoted."),
        (
            Result("Done.", earlier=("Looking.", "The port was taken.", "Testing.", "42")),
            "The port was taken.\n\n42\n\nDone.",
        ),
        (Result(CLOSING, earlier=("Looking.", PLAN, "Testing.")), f"{PLAN}\n\n{CLOSING}"),
        (Notice("Proceed?", earlier=("Looking.", PLAN, "One question.")), f"{PLAN}\n\nOne question.\n\nProceed?"),
        (Result(outcome="failed", error="It broke.", earlier=("Looking.", "Half done.")), "Half done.\n\nIt broke."),
    ],
)
def test_what_is_shown(record, text):
    assert shown(record) == text


@pytest.mark.parametrize(
    "text",
    [
        "`NO_REPLY_NECESSARY`",
        "**NO_REPLY_NECESSARY**",
        "NO_REPLY_NECESSARY.",
        "NO\\_REPLY\\_NECESSARY",
        "```\nNO_REPLY_NECESSARY\n```",
        "Nothing new in the inbox. NO_REPLY_NECESSARY",
        "All clear — `NO_REPLY_NECESSARY`.",
        "没有新消息。NO_REPLY_NECESSARY",
    ],
)
def test_the_word_for_silence_works_in_any_dress(text):
    assert shown(Result(text)) is None


@pytest.mark.parametrize(
    "text",
    [
        "To stay quiet, I answer `NO_REPLY_NECESSARY`.",
        "The word is: NO_REPLY_NECESSARY",
        "Put this in the prompt:\n\n```\nNO_REPLY_NECESSARY\n```",
        "I renamed it to hub.NO_REPLY_NECESSARY",
        "Did you mean NO_REPLY_NECESSARY?",
    ],
)
def test_an_answer_that_talks_about_the_word_is_sent(text):
    assert shown(Result(text)) == text


def test_what_is_not_shown_is_folded_and_keeps_its_place_when_unfolded():
    result = Result(CLOSING, earlier=("Looking.", PLAN, "Testing."))
    assert folded(result) == ["Looking.", "Testing."]
    assert unfolded(result) == f"Looking.\n\n{PLAN}\n\nTesting.\n\n{CLOSING}"


def test_a_field_that_another_program_uses_otherwise_costs_only_that_field():
    record = decode({"role": "tool", "content": "kept", "files": "none", "buttons": [1], "timestamp": 5})
    assert record == Notice("kept", role="tool")
