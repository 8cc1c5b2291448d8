"""What needs neither a homeserver nor the `matrix` extra."""

import sys

import pytest

from adapters.core.choices import chosen
from adapters.markdown import render
from adapters.markdown.matrix import MATRIX, as_html
from adapters.matrix import pairing
from adapters.matrix.client import encoded
from hub.api import ClawError


def html_of(source):
    (piece,) = render(source, MATRIX).pieces
    return as_html(piece)


def test_line_ends_become_breaks_except_in_code():
    expected = 'one<br><br><pre><code class="language-py">a\n  b &lt; c</code></pre>'
    assert html_of("one\n\n```py\na\n  b < c\n```") == expected


def test_an_agents_html_stays_text():
    assert "<img" not in html_of('<img src="mxc://a/b"> and `<img>`')


@pytest.mark.parametrize("unit", ["🦀", "&", '"', "a\n\n", "**a** b "])
def test_every_piece_fits_in_an_encrypted_event(unit):
    pieces = render(unit * (9000 // len(unit)), MATRIX).pieces
    largest = max(len(encoded({"body": piece.plain, "formatted_body": as_html(piece)})) for piece in pieces)
    assert largest * 4 / 3 < 60_000


@pytest.mark.parametrize(
    ("answer", "data"), [("1", "a"), (" 2\n", "b"), ("2️⃣", "b"), ("3", None), ("0", None), ("1 more", None)]
)
def test_only_a_number_on_the_list_chooses(answer, data):
    assert chosen(answer, ["a", "b"]) == data


def test_a_missing_extra_is_named(hub, monkeypatch):
    monkeypatch.setitem(sys.modules, "vodozemac", None)
    with pytest.raises(ClawError, match=r"\[matrix\]"):
        pairing.pair(hub.workspace)
