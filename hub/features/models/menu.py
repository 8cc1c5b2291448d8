"""One page of the buttons that lead from provider to maker to model."""

from collections.abc import Sequence
from dataclasses import dataclass

from hub.api import Button, Reply, page_of
from hub.features.models.catalogue import Price

PAGE = 12
Trail = tuple[str, ...]


@dataclass(frozen=True)
class Offer:
    name: str  # as the agent's CLI takes it
    trail: Trail  # its source, then each part of its id
    price: Price | None = None


def page(offers: Sequence[Offer], heading: str, current: str | None, trail: Trail, number: int) -> Reply:
    """A trail that no longer leads anywhere, from an old button, shows the top."""
    top = _past_lone_groups(offers, ())
    trail = _past_lone_groups(offers, trail) if _below(offers, trail) else top
    groups, models = _contents(offers, trail)
    entries = [Button(f"{group} ›", _command((*trail, group))) for group in groups]
    entries += [Button(_label(offer, current), f"/model {offer.name}") for offer in models]
    number, last, part = page_of(len(entries), PAGE, number)
    buttons = entries[part]
    if number > 1:
        buttons.append(Button("‹ Previous", _command(trail, number - 1)))
    if number < last:
        buttons.append(Button("Next ›", _command(trail, number + 1)))
    if trail != top:
        buttons.append(Button("Back", _command(_fork_above(offers, trail))))
    where = (f"`{' › '.join(trail)}`" if trail else "Choose a provider") + (f", page {number} of {last}" * (last > 1))
    unit = " Prices are per million tokens, in / out." if any(offer.price for offer in models) else ""
    return Reply(f"{heading}\n\n{where}.{unit}", buttons)


def _command(trail: Trail, number: int = 1) -> str:
    return f"/model page {number} {'/'.join(trail)}".rstrip()


def _label(offer: Offer, current: str | None) -> str:
    return "✓ " * (offer.name == current) + offer.trail[-1] + (f" · {offer.price}" if offer.price else "")


def _below(offers: Sequence[Offer], trail: Trail) -> list[Offer]:
    return [offer for offer in offers if offer.trail[:-1][: len(trail)] == trail]


def _contents(offers: Sequence[Offer], trail: Trail) -> tuple[list[str], list[Offer]]:
    below = _below(offers, trail)
    depth = len(trail)
    groups = dict.fromkeys(offer.trail[depth] for offer in below if len(offer.trail) > depth + 1)
    return list(groups), [offer for offer in below if len(offer.trail) == depth + 1]


def _past_lone_groups(offers: Sequence[Offer], trail: Trail) -> Trail:
    """A page with one button would only cost a press."""
    groups, models = _contents(offers, trail)
    return _past_lone_groups(offers, (*trail, groups[0])) if len(groups) == 1 and not models else trail


def _fork_above(offers: Sequence[Offer], trail: Trail) -> Trail:
    above = (trail[:length] for length in reversed(range(len(trail))))
    return next(shorter for shorter in above if _past_lone_groups(offers, shorter) != trail)
