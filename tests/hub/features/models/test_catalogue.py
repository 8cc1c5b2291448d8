import time

import httpx
import pytest

from hub.api.endpoints import EndpointError
from hub.features.models.catalogue import DAY, Catalogue, Price, fetch
from hub.features.models.changes import report
from hub.features.models.settings import Models, Provider
from hub.workspace.paths import Workspace
from hub.workspace.schema import parse

OPENROUTER = parse(Models, {"providers": {"openrouter": {}}}).providers["openrouter"]
LOCAL = parse(Provider, {"baseUrl": "http://models.test/v1", "apiKey": "dummy-key"})


def listed(model, prompt="0.00003", completion="0.00006"):
    """An entry as OpenRouter's reference shows it."""
    return {
        "id": model,
        "canonical_slug": model,
        "name": model.title(),
        "created": 1692901234,
        "context_length": 8192,
        "architecture": {"input_modalities": ["text"], "output_modalities": ["text"], "modality": "text->text"},
        "pricing": {"prompt": prompt, "completion": completion},
        "per_request_limits": None,
    }


async def test_openrouter_is_read_page_by_page_with_prices(respx_mock):
    first = {"data": [listed("openai/gpt-4")], "links": {"next": "/api/v1/models?offset=500&limit=500"}}
    last = {"data": [listed("a/b:free", "0", "0"), listed("openrouter/auto", "-1", "-1")], "links": {"next": None}}
    respx_mock.get("https://openrouter.ai/api/v1/models?offset=500&limit=500").respond(json=last)
    respx_mock.get("https://openrouter.ai/api/v1/models").respond(json=first)

    assert await fetch(OPENROUTER) == {"openai/gpt-4": (30, 60), "a/b:free": (0, 0), "openrouter/auto": None}
    assert "authorization" not in respx_mock.calls.last.request.headers


async def test_openais_shape_has_no_prices_and_names_that_could_do_harm_are_left_out(respx_mock):
    names = ["gpt-4o", "--dangerously-skip", "two words", "`x`", None]
    data = [{"id": name, "object": "model", "created": 1686935002, "owned_by": "openai"} for name in names]
    respx_mock.get("http://models.test/v1/models").respond(json={"object": "list", "data": data})

    assert await fetch(LOCAL) == {"gpt-4o": None}


@pytest.mark.parametrize(
    "more", [{"has_more": True, "last_id": "a"}, {"links": {"next": "https://elsewhere.test/models?after_id=a"}}]
)
async def test_the_next_page_is_asked_of_the_same_service(respx_mock, more):
    respx_mock.get("http://models.test/v1/models?after_id=a").respond(json={"data": [{"id": "b"}], "has_more": False})
    respx_mock.get("http://models.test/v1/models").respond(json={"data": [{"id": "a"}]} | more)

    assert list(await fetch(LOCAL)) == ["a", "b"]


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (httpx.Response(200, json={"object": "list", "data": []}), "lists no models"),
        (httpx.Response(200, json={"object": "list", "data": None}), "lists no models"),
        (httpx.Response(200, json={"models": []}), 'no "data" list'),
        (httpx.Response(200, json={"data": [{"id": "a"}], "has_more": True, "last_id": "a"}), "more than 100 pages"),
        (httpx.Response(429, json={"error": {"code": 429, "message": "Rate limit exceeded"}}), "429: Rate limit"),
    ],
)
async def test_anything_short_of_a_whole_list_is_an_error(respx_mock, answer, said):
    respx_mock.get("http://models.test/v1/models").mock(return_value=answer)
    with pytest.raises(EndpointError, match=said):
        await fetch(LOCAL)


def test_a_list_is_kept_for_a_day_and_only_for_its_address(tmp_path, monkeypatch):
    catalogue = Catalogue(Workspace(tmp_path))
    catalogue.store("p", LOCAL, {"a": Price(1, 2)})
    assert catalogue.of_provider("p", LOCAL) == {"a": Price(1, 2)}
    assert not catalogue.is_due("p", LOCAL)
    assert catalogue.is_due("p", OPENROUTER)
    assert not catalogue.of_provider("p", OPENROUTER)

    tomorrow = time.time() + DAY
    monkeypatch.setattr(time, "time", lambda: tomorrow)
    assert catalogue.is_due("p", LOCAL)


def test_the_report_is_short_and_silent_when_there_is_no_news():
    old = {"gone": None, "dearer": Price(1, 2), "same": Price(3, 4)}
    new = {"dearer": Price(1.5, 2), "same": Price(3, 4)} | {f"new{n:02}": Price(0, 0) for n in range(25)}
    text = report("openrouter", old, new)

    assert "- `new09`: free\n- and 15 more" in text
    assert "**Removed**\n- `gone`" in text
    assert "- `dearer`: $1 / $2 → $1.5 / $2" in text
    assert "same" not in text
    assert report("openrouter", new, new) == report("openrouter", {}, new) == ""
