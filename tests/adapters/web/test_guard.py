import re
import stat

import aiohttp
import pytest

from adapters.web import service
from tests.adapters.web.site import Site, taken_port
from tests.harness import until

MESSAGES = "/api/chats/default/messages"
BROWSER = {"Accept": "text/html", "User-Agent": "Mozilla/5.0"}


def every_route():
    for module in service.MODULES:
        for route in module.routes:
            yield route.method, re.sub(r"\{folder.*?}", "files", re.sub(r"\{(?!folder).*?}", "default", route.path))


def test_every_route_needs_the_token_and_an_agents_opens_none(site):
    site.hub.agent('printf %s "$CLAW_API_TOKEN" > token; until [ -e go ]; do sleep 0.05; done')
    site.hub.post("hi")
    agents = until(lambda: (site.hub.root / "token").exists() and (site.hub.root / "token").read_text())
    routes = [*every_route(), ("GET", "/unknown"), ("OPTIONS", MESSAGES)]
    assert len(routes) > 25
    for credential in ("", "Bearer", "Bearer wrong", f"Bearer {site.token[:-1]}", f"Bearer {agents}"):
        with site.client(Authorization=credential) as stranger:
            for method, path in routes:
                answer = stranger.request(method, path, json={"message": "run"})
                assert (answer.status_code, list(answer.json())) == (401, ["error"]), (method, path)
                assert not any(name.startswith("access-control") for name in answer.headers)
    assert len(site.hub.records(role="user")) == 1
    assert stat.S_IMODE((site.hub.home / "web-token").stat().st_mode) == 0o600


def test_a_foreign_origin_or_host_is_refused_and_nothing_runs(site):
    origins = ["https://evil.example", "null", f"http://127.0.0.1:{site.port + 1}", "http://127.0.0.1", ""]
    hosts = ["evil.example", f"evil.example:{site.port}", "127.0.0.1.evil.example", "localhost.evil.example", "["]
    for headers in [*({"Origin": origin} for origin in origins), *({"Host": host} for host in hosts)]:
        for kind in ("application/json", "text/plain"):
            answer = site.api.post(MESSAGES, content='{"message":"run"}', headers=headers | {"Content-Type": kind})
            assert answer.status_code == 403, headers
        assert "set-cookie" not in site.api.get(site.link, headers=headers | BROWSER).headers
    assert site.api.post(MESSAGES, content='{"message":"x"}', headers={"Content-Type": "text/plain"}).status_code == 415
    assert site.hub.records() == []
    assert site.api.post(MESSAGES, json={"message": "run"}, headers={"Origin": site.url}).status_code == 200
    assert site.api.get("/api/chats", headers={"Host": "LOCALHOST:9000"}).status_code == 200  # through an ssh tunnel


async def test_a_websocket_with_a_foreign_origin_is_refused(site):
    async with aiohttp.ClientSession(headers={"Authorization": f"Bearer {site.token}"}) as session:
        with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
            await session.ws_connect(f"{site.url}/live", origin="https://evil.example")
        async with session.ws_connect(f"{site.url}/live", origin=site.url) as socket:
            assert (await socket.receive_json())["chats"] == ["default"]


async def test_a_stream_sends_nothing_once_the_token_is_replaced(site):
    async with (
        aiohttp.ClientSession(site.url, headers={"Authorization": f"Bearer {site.token}"}) as session,
        session.ws_connect("/live?chat=default") as socket,
        session.get("/api/chats/default/stream") as stream,
    ):
        await socket.receive_json()
        (site.hub.home / "web-token").unlink()
        site.hub.send("private")
        assert "private" not in str([message.data async for message in socket])
        assert "private" not in await stream.text()


def test_the_owners_proxy_can_be_named(hub):
    with Site(hub, allowedHosts=["Claw.example.com", "https://box.example:8443/"]) as site:
        for headers, status in [
            ({"Host": "claw.example.com", "Origin": "https://claw.example.com"}, 200),
            ({"Origin": "https://claw.example.com"}, 200),  # the proxy replaced Host
            ({"Origin": "https://box.example:8443"}, 200),
            ({"Host": "claw.example.com", "Origin": "https://claw.example.com:3000"}, 403),
            ({"Host": "other.example.com"}, 403),
        ]:
            assert site.api.get("/api/chats", headers=headers).status_code == status, headers
        assert "Secure" in site.api.get(site.link, headers={"X-Forwarded-Proto": "https"}).headers["set-cookie"]


def test_the_token_buys_a_cookie_and_leaves_the_address(site):
    with site.client() as script:
        assert script.get("/?token=wrong", headers=BROWSER).status_code == 401
        answer = script.get(f"/chats/default?at=&token={site.token}")
        assert answer.headers["location"] == "/chats/default?at="
        cookie = answer.headers["set-cookie"]
        assert "HttpOnly" in cookie and "SameSite" in cookie and site.token not in cookie
        assert script.post(MESSAGES, json={"message": "hi"}).status_code == 200
        assert script.get(f"{site.url}//evil.example/?token={site.token}").headers["location"] == "/evil.example/"

        (site.hub.home / "web-token").unlink()
        assert script.get("/api/chats").status_code == site.api.get("/api/chats").status_code == 401
    assert site.token not in site.hub.log


@pytest.mark.parametrize("accept", ["*/*", "text/html, image/gif, image/jpeg, */*; q=0.2"])
def test_a_scripts_cookie_is_all_that_it_needs(site, accept):
    with site.client(Accept=accept) as script:
        assert 'id="composer"' in script.get(site.link, follow_redirects=True).text
        assert script.post(MESSAGES, json={"message": "hi"}).status_code == 200
        assert script.get("/api/chats/default").json()[0]["content"] == "hi"


def test_a_browsers_cookie_alone_shows_and_changes_nothing(site):
    """Every other server on this host that the browser visits is sent it."""
    site.api.post(MESSAGES, data={"message": "private"}, files=[("file", (name, name)) for name in ("é %41?.txt", "b")])
    first, second = re.findall(r'href="(/chats/default/files/.*?)"', site.api.get("/chats/default").text)[:2]
    with site.client() as other, site.client() as nobody:
        key = other.get(site.link, headers=BROWSER).headers["location"].partition("#key=")[2]
        blank, signature = other.get("/chats/default", headers=BROWSER).text, first.partition("?")[2]
        assert key not in blank and "default" not in blank
        for method, path in [*every_route(), ("GET", second.partition("?")[0])]:
            if not path.startswith("/static/"):
                assert other.request(method, f"{path}?{signature}", json={"message": "run"}).status_code == 401, path
                page = other.request(method, path, headers=BROWSER)
                assert page.status_code == 401 or page.text == blank, path
        assert "default" not in other.get("/static/1/none", headers=BROWSER).text  # an error page lists the chats
        assert other.get(first).text == "é %41?.txt"
        assert "private" in other.get("/chats/default", headers={"X-Clawmini-Key": key}).text
        assert other.post(MESSAGES, json={"message": "run"}, headers={"X-Clawmini-Key": key}).status_code == 200
        assert nobody.get(first, headers={"X-Clawmini-Key": key}).status_code == 401


def test_every_page_bans_inline_script(site):
    with site.client() as stranger:
        for page in (site.api.get("/chats/default"), site.api.get("/agents"), stranger.get("/", headers=BROWSER)):
            assert "script-src 'self';" in page.headers["Content-Security-Policy"]


def test_clawmini_web_turns_it_on_in_a_running_hub(hub):
    hub.start()
    with taken_port() as other:
        port = other.getsockname()[1]
        assert f"port {port}: Address already in use" in hub.cli("web", "-p", port, code=1).stderr
    assert not hub.read("settings.json")["web"]
    link = hub.cli("web", "-p", port).stdout
    assert hub.cli("web").stdout == link
    assert link == f"http://127.0.0.1:{port}/?token={(hub.home / 'web-token').read_text()}\n"
    assert "port" in hub.cli("web", "-p", 70000, code=1).stderr
    assert hub.read("settings.json")["web"] == {"port": port}
