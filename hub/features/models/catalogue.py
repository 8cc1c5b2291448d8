"""The lists of models, cached on disk: each provider's, and what each agent's CLI last said it offers."""

import asyncio
import re
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlsplit

from hub.api import Agent, Invalid, Json, Workspace, read_json, write_json
from hub.api.endpoints import EndpointError
from hub.features.models.settings import Provider

DAY = 24 * 3600
_MAX_PAGES = 100


class Price(NamedTuple):
    """Dollars per million tokens."""

    input: float
    output: float

    def __str__(self) -> str:
        return f"${self.input:g} / ${self.output:g}" if any(self) else "free"


Listing = dict[str, Price | None]


def is_model_name(name: object) -> bool:
    """It ends up as a CLI's argument, in a button's command and in Markdown, and must stay a name in each."""
    return isinstance(name, str) and re.fullmatch(r"(?!-)[\w.,:/@+~=\[\]()-]{1,200}", name) is not None


class Catalogue:
    def __init__(self, workspace: Workspace) -> None:
        self._folder = workspace.state / "models"

    def of_provider(self, name: str, provider: Provider) -> Listing:
        models = _cached(self._provider_file(name), provider.base_url).get("models", {})
        return {model: price and Price(*price) for model, price in models.items()}

    def is_due(self, name: str, provider: Provider) -> bool:
        return not 0 <= time.time() - _cached(self._provider_file(name), provider.base_url).get("at", 0) < DAY

    def store(self, name: str, provider: Provider, listing: Listing) -> None:
        write_json(self._provider_file(name), {"source": provider.base_url, "at": time.time(), "models": listing})

    def of_cli(self, agent: Agent) -> list[str]:
        return list(_cached(self._cli_file(agent), _cli(agent)).get("models", ()))

    def store_cli(self, agent: Agent, models: Iterable[str]) -> None:
        names = list(filter(is_model_name, models))
        if names and names != self.of_cli(agent):
            write_json(self._cli_file(agent), {"source": _cli(agent), "models": names})

    def _provider_file(self, name: str) -> Path:
        return self._folder / "providers" / f"{name}.json"

    def _cli_file(self, agent: Agent) -> Path:
        return self._folder / "agents" / f"{agent.id}.json"


def _cli(agent: Agent) -> str:
    return " ".join((agent.settings.driver, *agent.settings.program))


def _cached(path: Path, source: str) -> Json:
    """Empty if the file is damaged, or was filled from a source that the settings no longer name."""
    try:
        cached = read_json(path)
    except Invalid:
        return {}
    return cached if cached.get("source") == source else {}


async def fetch(provider: Provider) -> Listing:
    """The whole list or an error, since a part of it would read as models removed."""
    listing: Listing = {}
    query: dict[str, str] = {}
    for _ in range(_MAX_PAGES):
        page = await provider.request("GET", "/models", params=query)
        listing |= await asyncio.to_thread(_read_page, page)
        query = _next_query(page)
        if not query:
            if not listing:
                raise EndpointError(f"{provider.base_url}/models lists no models.")
            return listing
    raise EndpointError(f"{provider.base_url}/models has more than {_MAX_PAGES} pages.")


def _read_page(page: Json) -> Listing:
    entries = page.get("data", {})
    if not isinstance(entries, list | None):
        raise EndpointError('The answer has no "data" list. Check that baseUrl names an OpenAI-compatible API.')
    return {
        entry["id"]: _price(entry.get("pricing"))
        for entry in entries or ()
        if isinstance(entry, dict) and is_model_name(entry.get("id"))
    }


def _next_query(page: Json) -> dict[str, str]:
    links = page.get("links")
    if isinstance(links, dict) and links.get("next"):  # OpenRouter
        return dict(parse_qsl(urlsplit(str(links["next"])).query))  # only the query: the key goes to no other host
    return {"after_id": str(page.get("last_id"))} if page.get("has_more") else {}  # Anthropic


def _price(pricing: Any) -> Price | None:
    try:
        price = Price(*(round(float(pricing[side]) * 1e6, 4) for side in ("prompt", "completion")))
    except (TypeError, KeyError, ValueError):
        return None
    return price if all(side >= 0 for side in price) else None  # OpenRouter's routers cost "-1"
