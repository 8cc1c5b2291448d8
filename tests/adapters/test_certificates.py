"""The hub imports aiohttp without the system's certificates. Every client must still trust those, and no others."""

import asyncio
from types import SimpleNamespace

import pytest
from aiohttp import web

from tests.adapters.rig import Bot
from tests.emulators.certificates import self_signed
from tests.emulators.discord import FakeDiscord
from tests.emulators.events import until
from tests.emulators.slack import FakeSlack

PLUG_IN = """
import contextlib, os, aiohttp

@contextlib.asynccontextmanager
async def service(hub):
    async with aiohttp.ClientSession() as session:
        await session.get(os.environ["ADDRESS"])
    yield
"""


@pytest.fixture
async def server(tmp_path):
    """Notes the requests that get through its handshake."""

    requests = []

    async def answer(request):
        requests.append(request.path)
        return web.Response(status=503)

    context, certificate = self_signed(tmp_path)
    runner = web.ServerRunner(web.Server(answer), shutdown_timeout=0.1)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=context).start()
    yield SimpleNamespace(url=f"https://127.0.0.1:{runner.addresses[0][1]}", certificate=certificate, requests=requests)
    await runner.cleanup()


@pytest.mark.parametrize("emulator", [FakeDiscord, FakeSlack])
async def test_a_bot_trusts_just_the_systems_certificates(hub, server, emulator):
    async with emulator() as app:
        bot = Bot(hub, app)
    bot.configure(apiBaseUrl=server.url)
    await bot.start(connected=False)
    await bot.problem("is not answering")
    assert not server.requests
    await bot.stop()

    hub.env["SSL_CERT_FILE"] = str(server.certificate)
    await bot.start(connected=False)
    assert await until(lambda: server.requests)


async def test_another_packages_plug_in_can_use_aiohttp_as_it_comes(hub, server, tmp_path):
    package = tmp_path / "packages/fetcher-1.dist-info"
    package.mkdir(parents=True)
    (package / "METADATA").write_text("Name: fetcher\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[clawmini.features]\nfetcher = fetcher:service\n")
    (package.parent / "fetcher.py").write_text(PLUG_IN)
    hub.env |= {"PYTHONPATH": str(package.parent), "ADDRESS": server.url, "SSL_CERT_FILE": str(server.certificate)}
    await asyncio.to_thread(hub.start)
    assert server.requests == ["/"]


def test_an_agent_gets_the_owners_certificates(hub):
    hub.env["SSL_CERT_FILE"] = "/the/owners.pem"
    hub.agent('echo "$SSL_CERT_FILE ${FROZENLIST_NO_EXTENSIONS-unset}"')
    assert hub.start().send("hello")["content"].strip() == "/the/owners.pem unset"
