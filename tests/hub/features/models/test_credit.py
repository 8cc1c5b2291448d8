import httpx
import pytest

from hub.features.models.credit import Credit
from hub.workspace.files import write_json
from hub.workspace.paths import Workspace

API = "https://openrouter.ai/api/v1"
KEY = {"label": "sk-or-v1-au7...890", "limit": 100, "limit_remaining": 74.5, "usage": 25.5, "is_free_tier": False}
UNLIMITED = KEY | {"limit": None, "limit_remaining": None}
ACCOUNT = httpx.Response(200, json={"data": {"total_credits": 100.5, "total_usage": 25.75}})
FORBIDDEN = httpx.Response(403, json={"error": {"code": 403, "message": "Only management keys can perform this"}})


def configured(root, provider):
    write_json(Workspace(root).settings, {"models": {"providers": {"openrouter": provider}}})
    return Workspace(root)


@pytest.mark.parametrize(
    ("key", "account", "said"),
    [
        (KEY, ACCOUNT, "$74.75 left in the account, $74.50 left of this key's limit."),
        (UNLIMITED, ACCOUNT, "$74.75 left in the account."),
        (KEY, FORBIDDEN, "$74.50 left of this key's limit."),
        (UNLIMITED, FORBIDDEN, "$25.50 used by this key, which has no limit and may not read the account's balance."),
        ({}, FORBIDDEN, "unknown. The answer holds no figures."),
    ],
)
async def test_it_shows_what_the_key_may_see(tmp_path, respx_mock, key, account, said):
    respx_mock.get(f"{API}/key", headers={"Authorization": "Bearer dummy"}).respond(json={"data": key})
    respx_mock.get(f"{API}/credits").mock(return_value=account)

    assert await Credit(configured(tmp_path, {"apiKey": "dummy"})).line() == f"OpenRouter credit: {said}"


async def test_it_is_asked_once_in_ten_minutes_or_when_the_key_changes(tmp_path, respx_mock):
    route = respx_mock.get(f"{API}/key").respond(json={"data": KEY})
    respx_mock.get(f"{API}/credits").mock(return_value=ACCOUNT)
    now = 0
    credit = Credit(configured(tmp_path, {"apiKey": "dummy"}), clock=lambda: now)
    for now, calls in ((0, 1), (599, 1), (600, 2)):  # noqa: B007
        assert "$74.75" in await credit.line()
        assert route.call_count == calls

    configured(tmp_path, {"apiKey": "another"})
    await credit.line()
    assert route.call_count == 3


async def test_a_refused_key_is_said(tmp_path, respx_mock):
    respx_mock.get(url__startswith=API).respond(401, json={"error": {"code": 401, "message": "User not found."}})

    line = await Credit(configured(tmp_path, {"apiKey": "dummy"})).line()

    assert line == "OpenRouter credit: unknown. openrouter.ai answered 401: User not found."


async def test_a_key_that_is_only_in_the_environment_is_not_used(tmp_path, respx_mock, monkeypatch):
    monkeypatch.setenv("OPENROUTER_API_KEY", "dummy")

    assert await Credit(Workspace(tmp_path)).line() == await Credit(configured(tmp_path, {})).line() == ""
    assert not respx_mock.calls
