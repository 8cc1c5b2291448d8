"""The guarantee: after `kill -9` at any step, nothing is lost, run twice, or repeated without a mark."""

import asyncio
import re
import resource
import sys

import psutil
import pytest

from tests.adapters.rig import OWNER, REPEAT, paragraphs
from tests.emulators.events import until


async def restart(bot):
    bot.hub.kill()
    await bot.start()
    await bot.quiet()


def logged(bot):
    return [r["content"] for r in bot.hub.records(role="user") if not r["content"].startswith("mark ")]


async def test_killed_before_a_message_is_stored(bot):
    await bot.start()
    psutil.Process(bot.hub.process.pid).suspend()
    bot.dm("on its way")
    await restart(bot)

    assert logged(bot) == bot.runs == ["on its way"]
    assert bot.texts == ["got on its way"]


async def test_killed_while_a_message_is_debounced_and_not_yet_confirmed(bot):
    bot.configure(debounceMs=3000)
    await bot.start()
    message_id = bot.dm("held")
    await bot.stored("held")
    bot.hub.kill()
    assert not bot.runs
    bot.configure(debounceMs=0)
    await bot.start()
    bot.app.redeliver(message_id)
    await bot.heard("got held")
    await bot.quiet()

    assert logged(bot) == bot.runs == ["held"]
    assert bot.count("got held") == 1 and not bot.count(REPEAT)


async def test_killed_during_a_turn_with_another_message_waiting(bot):
    bot.hurry(MESSAGE_AFTER=0.1)
    await bot.start()
    bot.dm("wait a")
    progress = await bot.app.wait_for(lambda event: "Stop" in event.buttons)
    bot.dm("behind it")
    await bot.stored("behind it")
    await until(lambda: bot.hub.read(bot.state).get("progress"))
    await restart(bot)

    assert logged(bot) == bot.runs == ["wait a", "behind it"]
    assert (bot.count("interrupted"), bot.count("got behind it"), bot.count("got wait a")) == (1, 1, 0)
    await bot.app.wait_for(lambda event: event.kind == "delete" and event.message_id == progress.message_id)

    bot.release()
    bot.press(await bot.heard("interrupted"), "Retry")
    await bot.heard("got wait a")


@pytest.mark.parametrize("arrived", [False, True], ids=["before it arrives", "after it arrives"])
async def test_killed_while_the_second_piece_is_sent(bot, arrived):
    await bot.start()
    bot.app.pass_next()
    bot.app.hold_next(after=arrived)
    await bot.call("notify", text=paragraphs(6, 1500))
    await bot.app.wait_for(lambda event: event.kind == "held")
    await restart(bot)

    texts, sends_once = bot.texts, hasattr(bot.app, "nonce_seconds")
    assert bot.count(REPEAT) == (0 if sends_once else 1)
    if arrived and not sends_once:
        assert texts.pop(2) == f"{REPEAT}\n{texts[1]}"
    assert re.findall(r"part\d", " ".join(texts)) == [f"part{number}" for number in range(6)]


async def test_a_piece_in_doubt_is_marked_once_no_service_would_remember_its_nonce(bot):
    await bot.start()
    bot.app.hold_next(after=True)
    await bot.ask("long ago")
    bot.hub.kill()
    bot.app.nonce_seconds, log = 0, bot.hub.workspace.chat_log("default")
    log.write_text(re.sub(r'"timestamp": "\d{4}', '"timestamp": "2020', log.read_text()))
    await bot.start()
    await bot.quiet()

    assert bot.texts == ["got long ago", f"{REPEAT}\ngot long ago"]


async def test_a_shutdown_that_cuts_a_send_off_leaves_it_in_doubt(bot):
    bot.hurry(LAST_WORDS=0.1)
    await bot.start()
    bot.app.hold_next(after=True)
    await bot.ask("cut off")
    await bot.stop()
    await bot.start()
    await bot.quiet()

    assert bot.texts[0] == "got cut off"
    assert bot.texts[1:] == ([] if hasattr(bot.app, "nonce_seconds") else [f"{REPEAT}\ngot cut off"])


async def test_killed_during_a_download(bot):
    bot.hub.agent("cat clawmini-files/notes.txt; echo ran >> runs")
    await bot.start()
    bot.app.downloads_held = True
    bot.app.document(OWNER, "notes.txt", b"the whole file", text="read this")
    await bot.app.wait_for(lambda event: event.kind == "download")
    bot.hub.kill()
    bot.app.downloads_held = False
    await bot.start()

    await bot.heard("the whole file")
    assert bot.runs == ["ran"] and logged(bot) == ["read this"]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can limit another process's files")
async def test_a_full_disk_acknowledges_nothing_and_loses_nothing(bot):
    app = bot.app
    await bot.start()
    app.offline = True
    for text in ("stored one", "stored two"):
        await bot.call("notify", text=text)
    process = psutil.Process(bot.hub.process.pid)
    process.rlimit(resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
    app.offline = False
    await bot.heard("stored one")
    bot.dm("no room for this")
    await bot.problem(of="disk")
    await asyncio.sleep(0.5)  # time for what must not happen
    assert not app.of_kind("reaction") and len(bot.texts) == 1
    assert app.name != "telegram" or len(app.pending) == 1

    process.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
    await bot.quiet()
    texts = [text.removeprefix(f"{REPEAT}\n") for text in bot.texts]
    assert texts == ["stored one", "stored two", "got no room for this"]
    async with asyncio.timeout(60):  # a loop that met the full disk may still be waiting to try again
        while await bot.problems():
            await asyncio.sleep(0.05)
