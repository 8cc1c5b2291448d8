"""Each stated limit, from both sides, in a hub that may not use much memory."""

import os

import psutil
import pytest

from hub.runtime.errors import ClawError
from tests.adapters.rig import OWNER, Bot, paragraphs
from tests.emulators.telegram import FakeTelegram
from tests.hub.engine.gates import GATED, start_slow

pytestmark = pytest.mark.skipif(not hasattr(psutil.Process, "rlimit"), reason="needs Linux, to cap another process")
MIB = 1 << 20
CAP = 256 * MIB  # of data, threads' stacks included


def capped(hub):
    psutil.Process(hub.process.pid).rlimit(psutil.RLIMIT_DATA, (CAP, CAP))
    return hub


def test_a_messages_text(hub):
    capped(hub.start())
    assert len(hub.cli("messages", "send", "-", stdin="é" * (MIB // 2)).stdout) == MIB // 2 + 1
    assert hub.send("\x01" * (MIB - 1) + "x")["content"] == "x"  # six times as long in JSON
    for size in (MIB + 1, 50 * MIB):
        assert "1 MiB" in hub.cli("messages", "send", "-", stdin="x" * size, code=1).stderr
    with pytest.raises(ClawError, match="1 MiB"):
        hub.post("é" * (MIB // 2) + "x")


def test_messages_waiting(hub):
    hub.agent(GATED)
    start_slow(capped(hub.start()))
    for number in range(1000):
        hub.post(f"{number} " * 1000)
    with pytest.raises(ClawError, match="1,000 messages are waiting"):
        hub.post("one too many")
    assert "1,000" in hub.send("/stop")["content"]


@pytest.mark.parametrize(("size", "outcome"), [(1024 * MIB, "answered"), (1024 * MIB + 1, "failed")])
def test_an_agents_output(hub, size, outcome):
    hub.agent(f"yes | head -c {size}")
    result = capped(hub.start()).send("go")
    (whole,) = (hub.home / "chats/default/output").iterdir()
    kept = whole.stat().st_size
    whole.unlink()
    assert result["outcome"] == outcome and str(whole) in result.get("error", result.get("contentFile"))
    assert kept == size if outcome == "answered" else 1023 * MIB <= kept < size


async def test_pieces_and_files_in_a_bot(hub):
    async with FakeTelegram() as app:
        bot = Bot(hub, app)
        await bot.start()
        capped(hub)
        for count, messages in ((8, 8), (9, 2)):
            before = len(bot.messages)
            await bot.call("notify", text=paragraphs(count, 3900))
            await bot.quiet()
            assert len(bot.messages) - before == messages

        app.document(OWNER, "fits.bin", os.urandom(20 * 10**6), text="fits")
        assert "fits.bin" in (await bot.heard("got fits")).text
        app.document(OWNER, "big.bin", bytes(20 * MIB + 1), text="too big")
        await bot.heard("20 MB")
        await bot.heard("got too big")
