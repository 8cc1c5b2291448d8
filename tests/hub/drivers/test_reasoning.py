"""Reasoning is removed however the text is cut into deltas, and tags that belong to the answer are kept."""

import random

import pytest

from hub.drivers.contract import Passage, Text
from hub.drivers.passages import PassageWriter

REMOVED = [
    ("<think>Secret.</think>Answer.", "Answer."),
    ("\n<thinking>\nSecret, with ``` and <think>.\n</thinking>\n\nAnswer.", "Answer."),
    ("<thought> let me see </thought> Answer.", "Answer."),
    ("<think></think><think>Secret.</think>Answer.", "Answer."),
    ("One.\n<think>Secret.</think>Two. <think>Secret.</think>Three.", "One.\nTwo. Three."),
    ("```\ncode\n```\n<think>Secret, and never closed", "```\ncode\n```"),
    ("<think>Secret.</think>It ends with\n</think>", "It ends with\n</think>"),
    ("<think>Secret.</thi", ""),
    ("<think>", ""),
]
KEPT = [
    "Use `<think>` and `</think>`.",
    "Like so. `It ends. <think>a</think>`",
    "```xml\n<think>\na\n</think>\n```\nDone.",
    "````\n```\n<think>a</think>\n```\n````",
    "~~~\n</think>\n~~~",
    "Example:\n\n    <think>a</think>",
    "The model wraps it in <think>…</think> before it answers.",
    "<think> tags hold the reasoning.",
    "<think> and </think> enclose it.",
    'Split at "</think>", or at </think> itself.',
    "a < b, <b>bold</b>, <thinker> and <thi",
]


def write(writer, text, seed):
    chance = random.Random(seed)
    while text:
        length = chance.randint(1, 1 + seed)
        writer.write(text[:length])
        text = text[length:]
    writer.end_passage()


def progress(events):
    return "".join(event.delta for event in events if isinstance(event, Text)).strip()


def passages(events):
    return [event.text for event in events if isinstance(event, Passage)]


@pytest.mark.parametrize(("text", "answer"), [*REMOVED, *((text, text) for text in KEPT)])
def test_only_the_answer_is_shown(text, answer):
    for seed in range(40):
        events = []
        write(PassageWriter(events.append), text, seed)
        assert progress(events) == answer
        assert passages(events) == ([answer] if answer else [])


@pytest.mark.parametrize("text", ["Secret.\n</think>\n\nAnswer.", "Secret.</think>Answer."])
def test_after_one_lone_closing_tag_progress_waits_for_the_next(text):
    for seed in range(40):
        events = []
        writer = PassageWriter(events.append)
        write(writer, text, seed)
        assert passages(events) == ["Answer."]
        events.clear()
        write(writer, text, seed)
        write(writer, "Plain.", seed)
        assert progress(events) == "Answer.\n\nPlain."
        assert passages(events) == ["Answer.", "Plain."]
