"""Each bot through its real client library, with a shell agent and no debounce."""

import asyncio
import random
import statistics
import time

import psutil

from benchmarks.measure import figure, workspace
from tests.adapters.rig import OWNER, Bot
from tests.emulators.discord import FakeDiscord
from tests.emulators.events import until
from tests.emulators.telegram import FakeTelegram

AGENT = """case "$CLAW_CLI_MESSAGE" in
    long) cat long.md;;
    file) clawmini-lite reply -f file.bin >/dev/null; echo NO_REPLY_NECESSARY;;
    *) echo got it;;
esac"""
MARKDOWN = "## Step\n\nSome **bold** text, `code` and a [link](https://example.com).\n\n```sh\nmake test\n```\n\n"
FILE_MB = {"telegram": 20, "discord": 10}  # the most that each lets a bot receive or send


async def timed(app, act, done=lambda event: True, rounds=5):
    """Median milliseconds from an action to the bot's first message that completes it."""
    times = []
    for _ in range(rounds):
        before, began = len(app.events), time.monotonic()
        act()
        last = await until(lambda n=before: next((e for e in app.events[n:] if e.kind == "send" and done(e)), None))
        times.append(last.at - began)
        await asyncio.sleep(0.3)
    return statistics.median(times) * 1000


async def measure(emulator):
    async with emulator() as app:
        with workspace() as hub:
            bot, size = Bot(hub, app), FILE_MB[app.name]
            hub.agent(AGENT)
            data = random.Random(1).randbytes(size * 10**6)
            (hub.root / "file.bin").write_bytes(data)
            (hub.root / "long.md").write_text(MARKDOWN * (2**20 // len(MARKDOWN)))
            await bot.start()
            cases = {
                "a short answer": await timed(app, lambda: bot.dm("hi"), rounds=21),
                "/status": await timed(app, lambda: bot.dm("/status")),
                "a 1 MiB answer": await timed(app, lambda: bot.dm("long"), lambda event: event.files),
                f"a {size} MB file in": await timed(app, lambda: app.document(OWNER, "a.bin", data, text="look")),
                f"a {size} MB file out": await timed(app, lambda: bot.dm("file"), lambda event: event.files),
            }
            for what, taken in cases.items():
                figure(f"{app.name}, {what}", taken, "ms")
            await asyncio.sleep(5)
            used = await asyncio.to_thread(psutil.Process(hub.process.pid).cpu_percent, 30)
            figure(f"{app.name}, idle processor use", used, "% of a core", 0.2)


if __name__ == "__main__":
    for each in (FakeTelegram, FakeDiscord):
        asyncio.run(measure(each))
