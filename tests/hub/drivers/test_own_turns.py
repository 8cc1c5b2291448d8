"""Turns that a CLI begins by itself, and what else happens to its process between turns."""

import asyncio
import json
import os
import signal
import sys
from pathlib import Path

import psutil
import pytest

from hub.drivers.codex import thread
from hub.runtime.errors import ClawError
from tests.emulators.events import until
from tests.emulators.model import HELLO, call
from tests.hub.drivers.rig import Owner

pytestmark = pytest.mark.real_cli
REPORT = "The build failed."
WAIT = "until test -e go; do sleep 0.05; done"
those_that_begin = pytest.mark.clis("claude", "codex", "pi")
PI_EXTENSION = """
pi.on("tool_call", async (_, { ui }) => void (await ui.confirm("Run it?", "")));
pi.registerCommand("wake", { handler: async () => {
  setTimeout(() => pi.sendMessage({ customType: "news", content: "News." }, { triggerTurn: true }), 100);
} });
"""


@pytest.fixture(autouse=True)
def goals(monkeypatch):
    """Codex's driver switches them off."""
    config = thread._config
    monkeypatch.setattr(thread, "_config", lambda *given: config(*given) | {"features.goals": True})


async def provoke(rig, script):
    """Returns once the CLI has begun a turn by itself, in which the model follows this script."""
    rig.model.default_script = script
    if rig.cli.name == "claude":
        task = call("Bash", {"command": WAIT, "run_in_background": True})
        await rig.turn(f"{task}[[say: Started.]]", owner=Owner(allow=True))
        assert not rig.conversation.has_own_turn
        (rig.directory / "go").touch()
    elif rig.cli.name == "codex":
        await rig.turn("[[say: Started.]]")
        rig.model.default_script = f"[[run: true]]{script}"  # the goal comes as a call's result, which spends a step
        set_goal(rig, "set", objective="Watch the build.")
    else:
        rig.cli.extend(rig.home, PI_EXTENSION)
        await rig.turn("/wake")
    assert await rig.conversation.wait_for_own_turn()
    if rig.cli.name == "codex":  # or another turn would follow this one
        set_goal(rig, "clear")


def set_goal(rig, verb, **params):
    params["threadId"] = rig.conversation.session_id
    rig.conversation.wire.send({"id": verb, "method": f"thread/goal/{verb}", "params": params})


async def provoke_request(rig):
    await provoke(rig, f"[[text: {REPORT}]]{rig.cli.run('touch fixed')}[[say: Fixed.]]")
    await until(lambda: rig.conversation.wire.open_requests)


def willing():
    return Owner(allow=True, choice="Yes")


def request_count(owner):
    return len(owner.permissions + owner.questions)


@those_that_begin
async def test_it_is_kept_with_its_request_until_it_is_followed(rig):
    await provoke_request(rig)
    assert not (rig.directory / "fixed").exists()
    owner = willing()
    result = await rig.conversation.follow(owner)
    assert owner.read_before_request == [REPORT]
    assert owner.passages == [REPORT, "Fixed."]
    assert result.text == "Fixed."
    assert result.usage.output_tokens == 40
    assert (rig.directory / "fixed").exists()
    assert not rig.conversation.has_own_turn
    assert (await rig.turn("[[say: Mine.]]")).text == "Mine."


@those_that_begin
async def test_a_prompt_that_joins_it_gets_its_request_and_its_words(rig):
    await provoke_request(rig)
    owner = willing()
    owner.delay = 0.5  # for the prompt to arrive first
    result = await rig.turn("[[say: Mine.]]", owner=owner)
    assert request_count(owner) == 1
    assert owner.passages[0] == REPORT
    assert owner.passages.count(REPORT) == 1
    assert result.text == "Mine."
    assert not rig.conversation.has_own_turn


@pytest.mark.clis("claude", "pi")
async def test_one_that_is_over_waits_behind_later_prompts_and_outlives_the_process(rig):
    await provoke(rig, f"[[say: {REPORT}]]")
    await until(lambda: not rig.conversation.turn)
    owner = Owner()
    await rig.turn("[[say: Mine.]]", owner=owner)
    assert owner.passages == ["Mine."]
    await rig.conversation.close()
    assert await rig.conversation.wait_for_own_turn()
    assert (await rig.conversation.follow(Owner())).text == REPORT
    assert not await rig.conversation.wait_for_own_turn()


@pytest.mark.clis("claude")
async def test_a_prompt_that_waits_behind_it_gets_only_its_own_answer(rig):
    await provoke(rig, "[[slow]]")
    owner = Owner()
    running = asyncio.create_task(rig.turn("[[say: Mine.]]", owner=owner))
    await asyncio.sleep(0.1)
    rig.conversation.stop_turn(rig.conversation.turn)  # that one alone, rather than wait a minute for it
    assert (await running).text == "Mine."
    assert owner.passages == ["Mine."]
    assert (await rig.conversation.follow(Owner())).text.startswith("tick")


@those_that_begin
@pytest.mark.parametrize("call_name", ["follow", "run"])
async def test_an_interrupt_ends_it_and_any_prompt_behind_it(rig, call_name):
    await provoke(rig, "[[slow]]")
    owner = Owner()
    waiting = rig.conversation.follow(owner) if call_name == "follow" else rig.turn("[[slow]]", owner=owner)
    running = asyncio.create_task(waiting)
    await asyncio.sleep(0.1)
    await rig.conversation.interrupt()
    assert HELLO not in (await running).text
    if rig.conversation.has_own_turn:
        await rig.conversation.follow(owner)
    assert owner.passages[-1].startswith("tick")
    later = Owner()
    await rig.turn("[[say: Mine.]]", owner=later)
    assert later.passages == ["Mine."]


@pytest.mark.clis("claude")
async def test_a_background_sub_agents_request_outlives_the_turn_that_started_it(rig):
    rig.model.default_script = "[[run: touch fixed]][[say: Inner.]]"
    task = call("Agent", {"description": "Fix", "prompt": "Fix it.", "run_in_background": True})
    await rig.turn(f"{task}[[say: Started.]]", owner=Owner(allow=None))
    await until(lambda: rig.conversation.wire.open_requests)
    assert await rig.conversation.wait_for_own_turn()
    rig.model.default_script = f"[[say: {REPORT}]]"
    owner = willing()
    await rig.conversation.follow(owner)
    assert [request.detail for request in owner.permissions] == ["touch fixed"]
    assert await rig.conversation.wait_for_own_turn()
    assert (await rig.conversation.follow(owner)).text == REPORT
    assert (rig.directory / "fixed").exists()


@pytest.mark.clis("claude")
@pytest.mark.parametrize("is_prompt_first", [True, False])
async def test_the_empty_result_after_an_unfinished_task_answers_no_message(rig, is_prompt_first):
    task = call("Bash", {"command": WAIT, "run_in_background": True})
    await rig.turn(f"{task}[[say: Started.]]", owner=Owner(allow=True))
    await until(lambda: any("backgroundTaskId" in path.read_text() for path in rig.home.rglob("projects/*/*.jsonl")))
    os.killpg(rig.conversation.pid, signal.SIGKILL)  # given time, it may record the task's end
    (rig.directory / "go").touch()
    await rig.open()
    results = []
    read = rig.conversation.read

    def note_results(message):
        if message["type"] == "result":
            results.append(message["result"])
        read(message)

    rig.conversation.read = note_results
    if not is_prompt_first:
        await until(lambda: results)
    assert (await rig.turn("[[say: One.]]")).text == "One."
    assert (await rig.turn("[[say: Two.]]")).text == "Two."
    assert results == ["", "One.", "Two."]
    assert not rig.conversation.has_own_turn


@pytest.mark.clis("claude")
async def test_a_hook_of_the_users_begins_one(rig):
    hook = {"type": "command", "asyncRewake": True, "command": f"{WAIT}; rm go; echo Broken. >&2; exit 2"}
    (rig.home / ".claude").mkdir()
    (rig.home / ".claude/settings.json").write_text(json.dumps({"hooks": {"Stop": [{"hooks": [hook]}]}}))
    rig.model.default_script = f"[[say: {REPORT}]]"
    await rig.turn("[[say: Mine.]]")
    (rig.directory / "go").touch()
    assert await rig.conversation.wait_for_own_turn()
    assert (await rig.conversation.follow(Owner())).text == REPORT


@pytest.mark.clis("pi")
async def test_a_process_that_writes_on_with_nobody_listening_is_ended(rig, monkeypatch):
    monkeypatch.setattr("hub.drivers.warm.KEPT_LIMIT", 10_200)
    await provoke(rig, "[[slow]]")
    await until(lambda: not rig.conversation.alive)
    owner = Owner()
    with pytest.raises(ClawError, match="nobody listening"):
        await rig.conversation.follow(owner)
    assert owner.passages == ["tick tick"]


@pytest.mark.clis("gemini")  # for its driver
@pytest.mark.parametrize("is_prompted", [False, True])
async def test_an_acp_agent_speaks_and_asks_outside_a_prompt(rig, monkeypatch, is_prompted):
    monkeypatch.setattr("hub.drivers.acp.conversation.QUIET", 0.5)
    await rig.open(program=[sys.executable, str(Path(__file__).with_name("acp_agent.py"))])
    await rig.turn("later")
    assert not rig.conversation.has_own_turn
    (rig.directory / "go").touch()
    await until(lambda: rig.conversation.wire.open_requests)
    if is_prompted:
        assert (await rig.turn("mine", owner=Owner(allow=None))).text == "small: mine"
    owner = willing()
    while "allow_once" not in owner.passages:
        assert await rig.conversation.wait_for_own_turn()
        await rig.conversation.follow(owner)
    assert owner.passages == [REPORT, "allow_once"]
    assert request_count(owner) == 1


@pytest.mark.parametrize("sandbox", [False, True])
async def test_a_suspended_process_is_still_until_it_goes_on_or_is_closed(rig, sandbox, monkeypatch):
    await rig.open(sandbox=sandbox)
    owner = Owner()
    running = asyncio.create_task(rig.turn("[[slow]]", owner=owner))
    await owner.sees_text()
    rig.conversation.suspend(True)
    await asyncio.sleep(0.1)
    written = owner.text
    await asyncio.sleep(0.7)
    assert owner.text == written
    rig.conversation.suspend(False)
    await until(lambda: owner.text != written)
    await rig.conversation.interrupt()
    await running
    process = psutil.Process(rig.conversation.wire.child.pid)
    rig.conversation.suspend(True)
    await until(lambda: process.status() == psutil.STATUS_STOPPED)
    monkeypatch.setattr("hub.processes.child.KILL_AFTER", 3600)  # so only the polite signal can end it
    await rig.conversation.close()
    assert not process.is_running()
