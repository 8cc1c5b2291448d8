"""Outages, a full disk, restored backups, a wrong clock and broken files."""

import asyncio
import resource
import shutil

import psutil
import pytest

from tests.adapters.rig import OWNER
from tests.emulators import events
from tests.emulators.events import until


async def marked(bot, count):
    await until(lambda: len(bot.app.of_kind("reaction")) >= count)


async def test_a_stop_sent_while_the_hub_was_down_comes_before_the_queued_work(bot):
    await bot.start()
    bot.dm("wait a")
    await bot.running("wait a")
    bot.dm("queued")
    await bot.stored("queued")
    bot.hub.kill()
    bot.dm("sent in the outage")
    bot.dm("/stop")
    await bot.start()
    await bot.quiet()
    assert bot.runs == ["wait a"]


async def test_a_stop_ends_a_backlog_before_any_of_it_runs(bot):
    await bot.start()
    await bot.stop()
    for text in ("one", "two", "three", "/stop"):
        bot.dm(text)
    await bot.start()
    await bot.quiet()
    assert bot.runs == []


@pytest.mark.needs("edit")  # the made-up service's adapter looks at nothing ahead
@pytest.mark.parametrize("pressed", [False, True], ids=["typed", "pressed"])
async def test_a_stop_passes_a_message_that_a_full_disk_holds_up(bot, pressed):
    bot.hurry(MESSAGE_AFTER=0.1)
    bot.hub.agent('echo "$CLAW_CLI_MESSAGE" >> runs; [ "$CLAW_CLI_MESSAGE" != work ] || { echo $$ > pid; sleep 60; }')
    await bot.start()
    bot.dm("work")
    progress = await bot.app.wait_for(lambda event: "Stop" in event.buttons)
    path = bot.hub.root / "pid"
    agent = psutil.Process(int(await until(lambda: path.exists() and path.read_text())))
    hub = psutil.Process(bot.hub.process.pid)
    hub.rlimit(resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
    bot.dm("stuck")
    await bot.problem(of="disk")
    if pressed:
        bot.press(progress, "Stop")
    else:
        bot.dm("/stop")
    await until(lambda: not agent.is_running())
    if bot.app.name == "matrix":  # where a press is read from its message, which the bot may be quick to delete
        bot.app.delete_as_bot(progress.message_id)

    hub.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
    [stuck] = await bot.stored("stuck")
    assert (await asyncio.to_thread(bot.hub.outcome, stuck["id"]))["outcome"] == "stopped"
    assert bot.runs == ["work"]


@pytest.mark.parametrize("content", ["older", "cut"])
async def test_an_older_or_a_cut_state_repeats_nothing(bot, content):
    await bot.start()
    await bot.ask("/chat work", "Created")
    await bot.ask("before")
    await bot.stop()
    older = bot.hub.read(bot.state)
    await bot.start()
    for text in ("one", "two"):
        await bot.ask(text)
    await bot.stop()
    texts = bot.texts
    bot.hub.write(bot.state, older if content == "older" else '{"cursors": ')
    await bot.start()
    await bot.quiet()
    assert bot.runs == ["before", "one", "two"]
    assert bot.texts == texts
    assert bot.hub.records("work", content="mark 0")


@pytest.mark.needs("clear_reactions")  # the services whose history is read
async def test_after_a_restore_what_the_bot_marked_is_not_run_and_the_rest_is_asked_about(bot, tmp_path):
    await bot.start()
    await bot.stop()
    shutil.copytree(bot.hub.home, tmp_path / "backup", ignore=shutil.ignore_patterns("run"))
    await bot.start()
    unmarked = bot.dm("its mark failed")
    await bot.heard("got its mark failed")
    await bot.ask("marked")
    await marked(bot, 2)
    await bot.stop()
    bot.app.clear_reactions(unmarked)
    shutil.rmtree(bot.hub.home)
    shutil.copytree(tmp_path / "backup", bot.hub.home)
    bot.dm("new")
    await bot.start()
    await bot.quiet()
    assert bot.runs == ["its mark failed", "marked", "new"]

    bot.press(await bot.heard("1 of your messages may have been handled"), "Run 1")
    await until(lambda: bot.runs.count("its mark failed") == 2)


@pytest.mark.needs("edit")  # the made-up service tells no time
@pytest.mark.parametrize("hours", [-2, 2])
async def test_a_wrong_clock_drops_no_message_and_runs_no_history(bot, monkeypatch, hours):
    monkeypatch.setattr(events, "CLOCK_AHEAD", hours * 3600 - 60)
    bot.dm("history")
    monkeypatch.setattr(events, "CLOCK_AHEAD", hours * 3600)
    await bot.start()
    await bot.stop()
    message = bot.dm("in the outage")
    await bot.start()
    await bot.heard("got in the outage")
    assert bot.runs == ["in the outage"]

    bot.app.edit(OWNER, message, "edited")
    await bot.heard("already been taken up")


async def test_a_log_that_cannot_be_read_stops_only_its_chat(bot):
    await bot.start()
    await bot.ask("/chat broken", "Created")
    await bot.ask("hello")
    await bot.stop()
    log = bot.hub.workspace.chat_log("broken")
    log.unlink()
    log.mkdir()
    await bot.start()
    await bot.ask("anyone there", "That was not taken in")
    await bot.ask("/chat default", "Switched")
    await bot.ask("still here")
    assert "broken" in await bot.problem(of="delivery")


async def test_broken_settings_stop_only_their_chat(bot):
    await bot.start()
    await bot.ask("/chat broken", "Created")
    await bot.stop()
    bot.hub.write("chats/broken/settings.json", "{")
    await bot.start()
    await bot.ask("anyone there", "settings.json")
    await bot.ask("/chat default", "Switched")
    await bot.ask("still here")
