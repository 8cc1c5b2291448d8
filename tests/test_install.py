"""The product as a user installs it. CLAWMINI_TEST_PYTHON names another interpreter to try."""

import os
import re
import subprocess
import sys
from pathlib import Path

import aiohttp
import pytest
from yarl import URL

from tests.adapters.rig import Bot
from tests.emulators.telegram import FakeTelegram

CHECKOUT = Path(__file__).parents[1]


def run(*argv):
    subprocess.run(argv, check=True, cwd="/")


@pytest.mark.install
@pytest.mark.timeout(900)
@pytest.mark.parametrize("source", ["wheel", "git"])
async def test_an_installed_copy_has_everything_it_needs(bare_hub, tmp_path, source):
    hub, scripts = bare_hub, tmp_path / "venv/bin"
    run(os.environ.get("CLAWMINI_TEST_PYTHON", sys.executable), "-m", "venv", scripts.parent)
    if source == "wheel":
        run(scripts / "pip", "wheel", "-q", "--no-deps", "-w", tmp_path, CHECKOUT)
    run(
        scripts / "pip",
        "install",
        "-q",
        *(tmp_path.glob("*.whl") if source == "wheel" else [f"git+{CHECKOUT.as_uri()}"]),
    )
    hub.program, hub.env["PATH"] = scripts / "clawmini", f"{hub.bin}:{scripts}"

    hub.cli("init")
    hub.cli("agents", "add", "helper", "-t", "default")
    assert (hub.root / "helper/AGENTS.md").is_file()
    hub.cli("export-lite")
    run(sys.executable, "-I", "-S", hub.root / "clawmini-lite", "--help")

    hub.configure(web={"port": 0})
    async with FakeTelegram() as app, aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True)) as browser:
        bot = Bot(hub, app)
        await bot.start()
        await bot.ask("hello")
        page = await browser.get(hub.cli("web").stdout.split()[-1])
        assets = re.findall(r'(?:src|href)="(/static/[^"]+)"', await page.text())
        assert page.ok and assets
        for asset in assets:
            assert (await browser.get(page.url.join(URL(asset)))).ok
        assert not await bot.problems()
