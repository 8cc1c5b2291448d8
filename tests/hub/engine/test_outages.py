"""What the owner sends while the hub is down, or can't write, or is busy."""

import psutil
import pytest

from hub.runtime.errors import ClawError
from tests.adapters.rig import Bot
from tests.emulators.telegram import FakeTelegram
from tests.harness import is_alive, until
from tests.hub.engine.gates import GATED, ran, release, start_slow
from tests.hub.engine.warm import make_warm

NAMING = 'printf "%s %s on %s" "$CLAW_CLI_MESSAGE" "$MODEL" "$CLAW_AGENT_ID"'


@pytest.fixture
async def bot(hub):
    async with FakeTelegram() as app:
        yield Bot(hub, app)


async def test_each_message_runs_where_it_was_addressed(bot):
    bot.hub.agent(NAMING, model="big")
    bot.hub.agent(NAMING, "prod")
    await bot.start()
    await bot.stop()
    for text in ("wipe", "/agent prod", "uptime", "/model small", "load", "/agent default", "last"):
        bot.dm(text)
    await bot.start()
    await bot.heard("last big")
    answers = [text for text in bot.texts if " on " in text and "talks" not in text]
    assert answers == ["wipe big on default", "uptime big on prod", "load small on prod", "last big on default"]


@pytest.mark.parametrize(("is_told", "agent"), [(True, "prod"), (False, "default")])
def test_a_waiting_message_moves_only_if_the_owner_knew_that_it_waited(hub, is_told, agent):
    hub.agent(GATED)
    hub.agent("true", "prod")
    start_slow(hub.start())
    message = hub.post("waiting")
    if is_told:
        hub.wait_for(source="queue")
    hub.send("/agent prod")
    release(hub)
    assert hub.outcome(message)["agentId"] == agent


def test_an_address_outlasts_a_crash_and_a_change_of_session(hub):
    hub.agent(GATED)
    start_slow(hub.start())
    message = hub.post("waiting")
    hub.post("elsewhere", session="other")
    hub.kill()
    assert hub.start().outcome(message)["sessionId"] == "default"


async def test_a_backlog_gets_one_notice_whose_button_cancels_it(bot):
    await bot.start()
    await bot.stop()
    bot.dm("wait")
    for number in range(400):
        bot.dm(f"message {number}")
    await bot.start()
    notice = await bot.heard("These 400 messages wait their turn.")
    bot.press(notice, "Cancel them")
    await bot.heard("Cancelled.")
    bot.release()
    await bot.quiet()
    assert len(bot.hub.records(source="queue")) == 1
    assert bot.runs == ["wait"]


async def test_a_secret_that_equals_a_name_in_a_record_costs_no_answer(bot):
    bot.hub.write("adapters/discord/config.json", {"botToken": "telegram", "authorizedUserId": "YOUR_ID"})
    await bot.start()
    await bot.ask("hi")
    await bot.ask("say telegram", "got say [redacted]")


@pytest.mark.parametrize("command", ["/stop", "/approve"])
def test_urgent_commands_pass_a_slow_one(hub, command):
    hub.configure(snapshots=False)  # so that only /diff needs git
    message = make_warm(hub).start().post("run make")
    hub.wait_for(source="approval")
    hub.configure(snapshots=True)
    (hub.bin / "git").unlink(missing_ok=True)
    (hub.bin / "git").write_text("#!/bin/sh\ntouch diffing; sleep 600\n")
    (hub.bin / "git").chmod(0o755)
    diff = hub.post("/diff")
    until((hub.root / "diffing").exists)
    hub.send(command)
    hub.outcome(message)
    assert not hub.records(messageId=diff)


@pytest.mark.skipif(not hasattr(psutil.Process, "rlimit"), reason="needs Linux, to limit another process's files")
def test_stop_works_on_a_full_disk(hub):
    hub.agent(GATED)
    running, pid = start_slow(hub.start())
    waiting = hub.post("never")
    process = psutil.Process(hub.process.pid)
    process.rlimit(psutil.RLIMIT_FSIZE, (1, psutil.RLIM_INFINITY))
    with pytest.raises(ClawError, match="stopped all the same"):
        hub.post("/stop")
    until(lambda: not is_alive(pid))
    process.rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY, psutil.RLIM_INFINITY))
    assert [hub.outcome(message)["outcome"] for message in (running, waiting)] == ["stopped", "stopped"]
    assert ran(hub) == ["slow"]
