import random

from adapters.markdown import render
from adapters.markdown.slack import SLACK, escaped, rich_text
from tests.emulators.slack.blocks import shown


def parts(source):
    [piece] = render(source, SLACK).pieces
    return rich_text(piece.markup)["elements"]


def test_styles_and_links_are_elements_and_all_else_is_literal():
    [section] = parts(r"**a**b [c](https://example.org) \*d\* <!channel> `e`")
    assert section["elements"] == [
        {"type": "text", "text": "a", "style": {"bold": True}},
        {"type": "text", "text": "b "},
        {"type": "link", "text": "c", "url": "https://example.org"},
        {"type": "text", "text": " *d* <!channel> "},
        {"type": "text", "text": "e", "style": {"code": True}},
    ]


def test_code_keeps_its_fences_and_tabs():
    [code] = parts("````\n```\n\tx & y\n```\n````")
    assert code == {"type": "rich_text_preformatted", "elements": [{"type": "text", "text": "```\n\tx & y\n```"}]}


def test_every_piece_of_any_text_is_accepted_and_no_word_is_lost():
    chance = random.Random(1)
    forms = ["**{}** ", "`{}` ", "{} & < ", "\n\n> {}\n\n", "\n```\n{}\n```\n", "[{}](https://example.org) ", "\0{}🦀 "]
    for count in (1, 5, 50, 300):
        words = [f"w{number}w" for number in range(count)]
        rendered = render("".join(chance.choice(forms).format(word) for word in words), SLACK)
        text = " ".join(shown([rich_text(piece.markup)])[0] for piece in rendered.pieces)
        assert [word for word in words if word not in text] == []
        assert max(len(escaped(piece.plain)) for piece in rendered.pieces) <= 4000
