"""The short report on what a provider added, removed and repriced."""

from hub.features.models.catalogue import Listing

_SHOWN = 10


def report(provider: str, old: Listing, new: Listing) -> str:
    """Empty if nothing changed, or if there is no earlier list to compare with."""
    groups = {
        "New": [f"`{model}`" + (f": {price}" if price else "") for model, price in new.items() if model not in old],
        "Removed": [f"`{model}`" for model in old if model not in new],
        "Repriced": [
            f"`{model}`: {old[model]} → {price}"
            for model, price in new.items()
            if price and old.get(model) not in (None, price)
        ],
    }
    sections = [_section(title, sorted(lines)) for title, lines in groups.items() if lines]
    if not old or not sections:
        return ""
    unit = " Prices are per million tokens, in / out." if any(new.values()) else ""
    return "\n\n".join((f"The models at {provider} have changed.{unit}", *sections))


def _section(title: str, lines: list[str]) -> str:
    if len(lines) > _SHOWN:
        lines[_SHOWN:] = [f"and {len(lines) - _SHOWN} more"]
    return "\n- ".join((f"**{title}**", *lines))
