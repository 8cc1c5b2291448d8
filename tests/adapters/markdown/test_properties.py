"""Seeded fuzzing of the parser, both renderers and the splitter. CLAWMINI_FUZZ sets the number of examples."""

import os
import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from adapters.markdown import render
from adapters.markdown.layout import lay_out
from adapters.markdown.splitter import split
from tests.adapters.markdown.apps import DIALECTS, seen

pytestmark = pytest.mark.parametrize("app", DIALECTS)
fuzz = settings(
    max_examples=int(os.environ.get("CLAWMINI_FUZZ", 150)),
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)

WORD = "\ue000"  # stands for a word that occurs nowhere else
SYNTAX = [*"*_~`|<>&#-+[]()!\\\"'", "**", "__", "~~", "||", "```", "\n```\n", "> ", "- ", "1. ", "# ", "\n|-|-|\n"]
SPACE = [" ", " ", "\n", "\n", "\n\n", "    ", "\t", "\r\n", "\u00a0"]
OTHER = ["🚀", "👨‍👩‍👧", "日本", "a.md", "&amp;", "&#0;", "\0", "\x1b", "\ud83d", "<@1>", "](https://a.b/c) ", "](/a)"]
fragments = st.lists(st.sampled_from([WORD] * 12 + SYNTAX + SPACE + OTHER), min_size=1, max_size=60)


@st.composite
def documents(draw):
    numbers = iter(range(1000))
    return re.sub(WORD, lambda _: f"w{next(numbers)}x", "".join(draw(fragments)))


def ink(text):
    return "".join(text.split())


@fuzz
@given(source=st.text() | documents(), times=st.sampled_from([1, 1, 1, 100]))
def test_the_app_accepts_every_piece_of_any_text(app, source, times):
    rendered = render(source * times, DIALECTS[app])
    assert all(seen(app, piece).strip() for piece in rendered.pieces)
    assert rendered.pieces or not any(character.isprintable() for character in ink(source))


@fuzz
@given(source=documents())
def test_no_word_is_lost(app, source):
    # What follows `](` may be a local address or a title, and neither is shown.
    source = source.replace("\x1b", "")  # it may start a terminal colour
    words = re.findall(r"w\d+x", re.sub(r"(?s)\]\W*\(.*", "", source))
    written = "".join(piece.markup for piece in render(source, DIALECTS[app]).pieces)
    assert [word for word in words if word not in written] == []


@fuzz
@given(source=documents(), room=st.integers(80, 200))
def test_the_pieces_show_exactly_the_text_wherever_it_is_cut(app, source, room):
    dialect, runs = DIALECTS[app], lay_out(source * 3)
    found = list(split(runs, dialect, dialect.limit - room))
    assert all(dialect.room(piece) >= dialect.limit - room for piece in found)
    text = "".join(seen(app, piece) for piece in found)
    expected = "".join(run.text for run in runs)
    text = text.replace(" (<https://a.b/c>)", "").replace("<https://a.b/c>", "https://a.b/c")  # Discord's bare links
    assert ink(text) == ink(expected)
