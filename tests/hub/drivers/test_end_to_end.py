"""The real CLIs behind a real hub, used as the owner uses them."""

import asyncio
import threading
import time
from pathlib import Path

import psutil
import pytest

from tests.adapters.rig import OWNER, Bot
from tests.emulators.model import HELLO, ModelServer
from tests.emulators.telegram import FakeTelegram
from tests.harness import until
from tests.hub.drivers import clis, isolation

pytestmark = pytest.mark.real_cli
CLIS = {cli.name: cli for cli in clis.known()}
each_cli = pytest.mark.parametrize("cli", CLIS.values(), ids=CLIS)
claude_and_codex = pytest.mark.parametrize("cli", [CLIS["claude"], CLIS["codex"]], ids=["claude", "codex"])


@pytest.fixture
def model():
    """On a loop of its own, since the harness blocks."""
    with isolation.loopback_only():
        loop, server = asyncio.new_event_loop(), ModelServer()
        loop.run_until_complete(server.__aenter__())
        thread = threading.Thread(target=loop.run_forever)
        thread.start()
        yield server
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.run_until_complete(server.__aexit__())
        loop.close()


@pytest.fixture
def add(model, hub):
    def add(name, cli, **settings):
        hub.env |= cli.environment(Path(hub.env["HOME"]), model.url)
        hub.cli("agents", "add", name, "-t", cli.name)
        hub.configure(
            f"agents/{name}/settings.json", **{"sandbox": False, "approvals": "ask"} | cli.settings | settings
        )

    return add


def request_after(hub, count):
    return until(lambda: [record for record in hub.records() if record.get("request")][count:], "a request")[0]


@each_cli
def test_a_template_is_all_it_takes(hub, add, cli):
    add("me", cli)
    hub.start()
    assert hub.cli("messages", "send", "-a", "me", "MSG-one").stdout == f"{HELLO} seen=MSG-one\n"
    hub.send(cli.log("halfway"))
    assert hub.records(content="halfway")
    hub.stop()
    hub.start()
    assert hub.send("MSG-two")["content"] == f"{HELLO} seen=MSG-one,MSG-two"


@claude_and_codex
def test_approvals(hub, add, cli):
    add("me", cli)
    hub.start()
    made = hub.root / "me/made.txt"
    for count, button in enumerate(("Deny", "Allow for this session")):
        assert not made.exists()
        message = hub.post(cli.run("touch made.txt"), agent="me")
        request = request_after(hub, count)
        assert "touch made.txt" in request["content"]
        hub.send(next(one["command"] for one in request["buttons"] if one["label"] == button))
        assert hub.outcome(message)["exitCode"] == 0
    made.unlink()
    hub.send(cli.run("touch made.txt"))
    assert made.exists()


@claude_and_codex
def test_the_built_in_agents_run_on_the_workspaces_cli(hub, add, cli):
    add("me", cli, approvals="never")
    hub.start()
    for name in ("plan", "explore", "build"):
        hub.send(cli.write(hub.root / "me" / f"{name}.txt", "text"), agent=name)
    assert [path.name for path in hub.root.glob("me/*.txt")] == ["build.txt"]
    hub.send(cli.log_without_shell("planned"), agent="plan")
    assert hub.records(content="planned")


@each_cli
def test_stop_ends_a_running_command_and_keeps_the_session(hub, add, cli):
    def sleepers():
        found = psutil.process_iter(["cmdline", "cwd"])
        return [one for one in found if one.info["cmdline"] == ["sleep", "613"] and one.info["cwd"] == str(directory)]

    directory = hub.root / "me"
    add("me", cli, approvals="never")
    hub.start()
    message = hub.post("MSG-one " + cli.run("sleep 613; true"), agent="me")
    until(sleepers, "the command to start")
    hub.send("/stop")
    hub.outcome(message)
    until(lambda: not sleepers(), "the command to end", seconds=20)
    assert hub.send("MSG-two [[say]]")["content"] == f"{HELLO} seen=MSG-one,MSG-two"


@pytest.fixture
async def codex_bot(hub, add):
    """For this bot, every message follows the last at once."""
    async with FakeTelegram() as app:
        bot = Bot(hub, app)
        add("me", CLIS["codex"], approvals="auto")
        bot.configure(debounceMs=600_000)
        await bot.start()
        await asyncio.to_thread(hub.send, "MSG-zero", agent="me")
        yield bot


async def test_a_quick_second_message_does_not_repeat_a_command_that_codex_has_yet_to_announce(model, hub, codex_bot):
    runs = hub.root / "me/runs"
    codex_bot.dm("[[run: echo ran >> runs; sleep 1]]")
    while not runs.exists():  # a slower poll would miss the moment
        await asyncio.sleep(0.001)
    codex_bot.dm("MSG-two")
    [second] = await codex_bot.stored("MSG-two")
    await asyncio.to_thread(hub.outcome, second["id"])
    assert model.saw("MSG-two")
    assert runs.read_text() == "ran\n"


async def test_a_quick_forward_restarts_codex_as_one_that_may_have_acted(model, hub, codex_bot):
    codex_bot.dm("MSG-one [[slow]]")
    await asyncio.to_thread(until, lambda: model.saw("MSG-one"))
    codex_bot.app.forward(OWNER, "MSG-two")
    log = hub.workspace.chat_log("default")
    await asyncio.to_thread(until, lambda: '"requeued"' in log.read_text())
    assert '"acted"' in log.read_text()


@claude_and_codex
def test_a_turn_cut_by_a_crash_is_continued(hub, add, model, cli):
    add("me", cli)
    hub.start()
    hub.send("MSG-one", agent="me")
    hub.post("MSG-two [[slow]]")
    until(lambda: model.saw("MSG-two"), "the turn to start")
    model.hurried = True
    hub.kill()
    hub.start()
    until(lambda: hub.records(content=f"{HELLO} seen=MSG-one,MSG-two"), "the continuation's answer")


@claude_and_codex
def test_a_lost_session_is_handed_over(hub, add, cli):
    add("me", cli)
    hub.start()
    hub.send("MSG-one", agent="me")
    hub.stop()
    hub.configure("agents/me/sessions/default/settings.json", env={"SESSION_ID": cli.unknown_session})
    hub.start()
    assert hub.send("MSG-two")["content"] == f"{HELLO} seen=MSG-one,MSG-two"
    assert any("context was lost" in record["content"] for record in hub.records())


def test_codex_carries_on_when_claude_is_out_of_quota(hub, add, model):
    add("spare", CLIS["codex"])
    add("me", CLIS["claude"], fallbacks=[{"agent": "spare", "delayMs": 0}])
    hub.start()
    hub.send("MSG-one", agent="me")
    model.refusing["anthropic"] = "429"
    assert hub.send("MSG-two")["content"] == f"{HELLO} seen=MSG-one,MSG-two"
    assert model.requests[-1].api == "responses"
    model.refusing.clear()
    hub.stop()  # or Claude would rest for minutes
    hub.start()
    assert hub.send("MSG-three [[say]]")["content"].startswith(f"{HELLO} seen=MSG-one,MSG-two")
    assert model.requests[-1].api == "anthropic"
    assert model.requests[-1].text.count(f"{HELLO} seen=MSG-one,MSG-two") == 1  # Codex's answer, which it had missed


@claude_and_codex
def test_a_turn_waits_for_the_quota_and_then_runs(hub, add, model, cli):
    add("me", cli, env={"ANTHROPIC_API_KEY": "", "CLAUDE_CODE_OAUTH_TOKEN": "dummy"})
    hub.start()
    hub.send("MSG-one", agent="me")
    model.resets_at = int(time.time()) + 8
    model.refusing = dict.fromkeys(("anthropic", "responses"), "quota")
    message = hub.post("MSG-two")
    until(lambda: model.saw("MSG-two"), "the refusal")
    model.refusing = {}
    assert hub.outcome(message)["content"] == f"{HELLO} seen=MSG-one,MSG-two"
    assert time.time() >= model.resets_at
