import pytest

from adapters.markdown import MAX_PIECES, render
from tests.adapters.markdown.apps import DIALECTS, on_telegram, pieces, seen, shown

pytestmark = pytest.mark.parametrize("app", DIALECTS)


@pytest.mark.parametrize("character", ["🚀", "👨‍👩‍👧", "🇩🇪", "e\u0301"])
def test_no_character_is_halved(app, character):
    source = character * (6000 // len(character))
    texts = shown(app, source)
    assert len(texts) > 1
    assert "".join(texts) == source
    assert all(text == character * (len(text) // len(character)) for text in texts)


def test_every_piece_of_a_code_block_is_a_code_block(app):
    lines = [f"    value_{number} = compute({number}) * 2" for number in range(300)]
    found = pieces(app, "```python\n" + "\n".join(lines) + "\n```")
    assert len(found) > 1
    assert "\n".join(seen(app, piece) for piece in found).split("\n") == lines
    for piece in found:
        if app == "discord":
            assert piece.markup.startswith("```python\n") and piece.markup.endswith("\n```")
        else:
            text, entities = on_telegram(piece)
            assert {"type": "pre", "offset": 0, "length": len(text)} in entities


@pytest.mark.parametrize("excess", range(-20, 11))
def test_fences_count_towards_the_limit(app, excess):
    body = "x" * (DIALECTS[app].limit + excess)
    assert "".join(shown(app, f"```python\n{body}\n```")) == body


@pytest.mark.parametrize("separators", [("\n\n", "\n"), ("\n", " "), (" ", "")])
def test_the_largest_boundary_is_chosen(app, separators):
    outer, inner = separators
    part = inner.join(["word"] * (DIALECTS[app].limit * 6 // 10 // (4 + len(inner))))
    assert shown(app, outer.join([part] * 3)) == [part] * 3


def test_a_text_at_the_limit_is_one_message(app):
    assert len(shown(app, "x" * DIALECTS[app].limit)) == 1


def test_no_tiny_last_piece_is_left(app):
    texts = shown(app, "word " * (DIALECTS[app].limit // 5 + 2))
    assert len(texts) == 2 and len(texts[1]) >= 190


def test_a_style_goes_on_in_the_next_piece(app):
    found = pieces(app, "**" + "word " * 1000 + "end**")
    assert len(found) > 1
    assert all(piece.markup.startswith(("<b>", "**")) and piece.markup.endswith(("</b>", "**")) for piece in found)


def test_room_is_kept_when_asked_for(app):
    dialect = DIALECTS[app]
    assert all(dialect.room(piece) >= 50 for piece in render("x" * 9000, dialect, reserve=50).pieces)


def test_past_eight_pieces_only_the_first_is_given(app):
    dialect = DIALECTS[app]
    fits, too_long = (render("x" * (dialect.limit * MAX_PIECES + extra), dialect) for extra in (0, 1))
    assert (len(fits.pieces), fits.whole) == (MAX_PIECES, True)
    assert (len(too_long.pieces), too_long.whole) == (1, False)


@pytest.mark.parametrize("unit", ["Some **prose**.\n\n", "[", "![", "*a ", ">", "- ", "|a", "`a``", "\u0301", "\\"])
def test_a_mebibyte_of_anything_gives_its_opening(app, unit):
    rendered = render("start " + unit * ((1 << 20) // len(unit)), DIALECTS[app])
    assert not rendered.whole
    assert seen(app, rendered.pieces[0]).startswith("start")


def test_a_blank_text_gives_no_message(app):
    assert pieces(app, " \n\t") == ()
