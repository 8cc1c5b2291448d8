import json
import socket

import httpx
import pytest
from itsdangerous import URLSafeSerializer, base64_decode, base64_encode

from agent_api.routes import ROUTES
from agent_api.service import Address
from hub.api import parse
from lite.clawmini_lite import COMMANDS
from tests.harness import until


def claims_of(token):
    return URLSafeSerializer("not the key").loads_unsafe(token)[1]


def test_lite_and_the_api_offer_the_same():
    assert list(ROUTES) == ["/" + name.replace(" ", "/") for name in COMMANDS]


def test_every_route_refuses_missing_altered_and_expired_tokens(hub, caller):
    live, ended = caller("one"), caller("two")
    claims = claims_of(live.token)
    assert {"chatId": "one", "agentId": "default", "sessionId": "one"}.items() < claims.items() and claims["timestamp"]
    signature = live.token.rpartition(".")[2]
    assert len(base64_decode(signature)) == 32  # SHA-256
    altered = f"{base64_encode(json.dumps(claims | {'chatId': 'two'})).decode()}.{signature}"
    ended.finish()
    until(lambda: ended.post("/history").status_code == 401, "the token to expire")
    for route in (*ROUTES, "/", "/api/chats"):
        assert httpx.post(live.url + route, trust_env=False, verify=False).status_code == 401
        for token in (altered, live.token[:-2], ended.token, "x"):
            assert live.post(route, {"text": "x"}, token).status_code == 401
    assert live.post("/log", headers={"Authorization": b"Bearer \xff\xe9.a"}).status_code == 401
    assert not hub.records("one", source="log") and not hub.records("two", source="log")
    assert live.post("/api/chats").status_code == 404


def test_no_body_can_name_another_chat(hub, caller):
    api = caller()
    for route in set(ROUTES) - {"/reply"}:
        answer = api.post(route, {"chatId": "other"})
        assert answer.status_code == 400 and "chatId" in answer.json()["error"], route


def test_bad_and_oversized_bodies_are_refused_with_the_reason(hub, caller):
    api = caller()
    for content in (b"{", b"[]", b"\xff", b"[" * 100_000, b'{"text": " "}', b'{"text": []}'):
        assert api.post("/log", content=content).status_code == 400
    assert api.post("/log", {"text": "x" * (1 << 20)}).status_code == 200
    assert "1 MiB" in api.post("/log", {"text": "x" * ((1 << 20) + 1)}).json()["error"]
    assert api.post("/log", {"text": "x" * (3 << 20)}).status_code == 413
    assert len(hub.records(source="log")) == 1


def test_a_flood_is_refused_for_that_chat_alone(hub, caller):
    noisy, quiet = caller("noisy"), caller("quiet")
    refused = next(answer for _ in range(500) if (answer := noisy.post("/log", {"text": "x"})).status_code != 200)
    assert refused.status_code == 429 and "try again in" in refused.json()["error"]
    assert len(hub.records("noisy", source="log")) >= 100
    assert quiet.post("/log", {"text": "x"}).status_code == 200


def test_the_api_is_off_unless_asked_for(hub):
    hub.configure(api=False)
    hub.agent('echo "[$CLAW_API_URL$CLAW_API_TOKEN]"')
    assert hub.start().send("hi")["content"].strip() == "[]"


def test_a_taken_port_is_reported_and_agents_still_run(hub):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        hub.configure(api={"port": taken.getsockname()[1]})
        assert hub.start().send("hi")["content"] == "hi"
        assert "can't listen" in hub.call("reload")["problems"]["api plug-in"]


@pytest.mark.parametrize(
    ("settings", "url"),
    [
        ({}, "http://127.0.0.1:7"),
        ({"host": "0.0.0.0"}, "http://127.0.0.1:7"),
        ({"host": "::1"}, "http://[::1]:7"),
        ({"proxy_host": "host.docker.internal"}, "http://host.docker.internal:7"),
        ({"proxy_host": "http://host.docker.internal/"}, "http://host.docker.internal:7"),
        ({"proxy_host": "https://hub.example:8443"}, "https://hub.example:8443"),
    ],
)
def test_the_address_that_agents_get(settings, url):
    assert parse(Address, settings).url(7) == url
