"""Polls, sends and downloads all take the proxy."""

import pytest

from tests.adapters.rig import OWNER
from tests.emulators.proxy import PASSWORD, proxy_to


@pytest.mark.parametrize(
    ("setting", "scheme"), [("proxy", "http://"), ("proxy", "socks5://"), ("HTTP_PROXY", ""), ("all_proxy", "socks://")]
)
async def test_everything_goes_through_the_proxy(telegram, deaf, setting, scheme):
    telegram.configure(apiBaseUrl=f"http://{deaf}")
    telegram.hub.agent("cat clawmini-files/a.txt")
    async with proxy_to(telegram.app.url) as address:
        if setting == "proxy":
            telegram.configure(proxy=scheme + address)
        else:
            telegram.hub.env[setting] = scheme + address
        await telegram.start()
        telegram.app.document(OWNER, "a.txt", f"fetched with {PASSWORD}".encode())

        assert (await telegram.heard("fetched with")).text == "fetched with [redacted]"


async def test_no_proxy_is_honoured_as_desktops_write_it(telegram, deaf):
    telegram.hub.env |= {"ALL_PROXY": f"socks://{deaf}/", "NO_PROXY": "localhost,127.0.0.1,[::1],fd00::/8"}
    await telegram.start()
    await telegram.ask("direct")
