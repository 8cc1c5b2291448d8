"""What each app shows for an answer, by the emulators' own parsers and limits."""

from adapters.markdown import render
from adapters.markdown.discord import DISCORD
from adapters.markdown.telegram import TELEGRAM
from tests.emulators.discord import objects
from tests.emulators.telegram import markup

DIALECTS = {"telegram": TELEGRAM, "discord": DISCORD}


def on_telegram(piece):
    """The text and its entities. Raises if Telegram would refuse the piece."""
    return markup.render({"text": piece.markup, "parse_mode": "HTML"}, "text")


def seen(app, piece):
    if app == "telegram":
        markup.render({"text": piece.plain}, "text")
        return on_telegram(piece)[0]
    for content in (piece.markup, piece.plain):
        objects.validate(objects.blank("1") | {"content": content.strip()})
    return objects.shown(piece.markup).replace("\u200b", "")


def pieces(app, source):
    rendered = render(source, DIALECTS[app])
    assert rendered.whole
    return rendered.pieces


def shown(app, source):
    return [seen(app, piece) for piece in pieces(app, source)]
