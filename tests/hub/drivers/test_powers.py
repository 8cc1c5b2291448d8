"""What a CLI offers in a terminal: reasons, checklists, quota, effort, commands, pictures and background tasks."""

import asyncio
import base64
import json
import os
import re
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest

from hub.drivers.contract import Checklist, Next, Prompt, Question, Quota, QuotaWindow, Step
from hub.drivers.pictures import PICTURE_BYTES, pictures
from tests.emulators.events import until
from tests.emulators.model import HELLO, call
from tests.hub.drivers.rig import Owner

real = pytest.mark.real_cli
with_effort = pytest.mark.clis("claude", "codex", "pi", "opencode")
with_background = pytest.mark.clis("claude", "codex")
PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)
SKILLS = {"claude": ".claude", "codex": ".codex", "pi": ".pi/agent", "opencode": ".config/opencode"}
BEAT = "sleep 0.4; while true; do echo beat | tee -a {}; sleep 0.05; done"


@pytest.mark.clis("claude", "codex", "gemini", "opencode")
async def test_the_reason_for_a_refusal_reaches_the_model(rig):
    owner = Owner(reason="use pytest instead")
    result = await rig.turn(rig.cli.run("touch made.txt"), owner=owner)
    assert not result.failure
    assert [request.command for request in owner.permissions] == ["touch made.txt"]
    hearing = 2 if rig.cli.name == "gemini" else 1  # it can't be told before its turn ends
    assert not rig.live or "use pytest instead" in rig.model.requests[hearing].text
    assert not (rig.directory / "made.txt").exists()


@real
@pytest.mark.clis("gemini")  # for its driver
async def test_an_agent_that_cannot_be_steered_hears_the_reason_afterwards(rig):
    await rig.open(program=[sys.executable, str(Path(__file__).with_name("acp_agent.py"))])
    owner = Owner(reason="use pytest")
    await rig.turn(json.dumps({"kind": "execute", "title": "make"}), owner=owner)
    assert owner.passages == ["reject_once", "small: The user did not allow this. They said: use pytest"]


@pytest.mark.clis("claude")
async def test_a_question_takes_several_choices_or_the_owners_words(rig):
    options = [{"label": label, "description": ""} for label in ("Tea", "Cake")]
    asked = {"question": "Which?", "header": "Order", "multiSelect": True, "options": options}
    owner = Owner(choice="Tea, and some water")
    result = await rig.turn(call("AskUserQuestion", {"questions": [asked]}), owner=owner)
    assert owner.questions == [Question("Which?", ("Tea", "Cake"), multiple=True)]
    assert "Tea, and some water" in result.text


@real
@pytest.mark.clis("codex", "pi")
async def test_a_question_with_no_options(rig):
    owner = Owner(choice="Ann-Marie")
    if rig.cli.name == "pi":
        rig.cli.extend(
            rig.home, 'pi.registerCommand("who", {handler: async (_, {ui}) => ui.notify(await ui.input("Who?"))})'
        )
        assert (await rig.turn("/who", owner=owner)).text == "Ann-Marie"
    else:
        await rig.open(model=rig.cli.other_model)
        await rig.turn(
            call("request_user_input_async", {"questions": [{"title": "Who?"}]}) + "[[run: sleep 1]]", owner=owner
        )
        assert rig.model.saw("Ann-Marie")
    assert owner.questions == [Question("Who?", ())]


@pytest.mark.clis("claude", "codex", "opencode")
async def test_checklist(rig):
    steps = {"Read": "completed", "Fix": "in_progress", "Test": "pending"}
    todos = [{"content": text, "status": status} for text, status in steps.items()]
    scripts = {
        "claude": call("TodoWrite", {"todos": [todo | {"activeForm": "Busy"} for todo in todos]}),
        "codex": call("update_plan", {"plan": [{"step": text, "status": status} for text, status in steps.items()]}),
        "opencode": call("todowrite", {"todos": [todo | {"priority": "low"} for todo in todos]}),
    }
    owner = Owner()
    await rig.turn(scripts[rig.cli.name], owner=owner)
    assert owner.last(Checklist).steps == (Step("Read", "done"), Step("Fix", "doing"), Step("Test", "todo"))


@real
@pytest.mark.clis("claude", "codex")
async def test_quota(rig):
    rig.model.quota_used = (0.25, 0.5)
    rig.model.resets_at = int(datetime.now(UTC).timestamp()) + 3600
    await rig.open(env={"ANTHROPIC_API_KEY": "", "CLAUDE_CODE_OAUTH_TOKEN": "dummy"})
    owner = Owner()
    await rig.turn("MSG-one", owner=owner)
    reset = datetime.fromtimestamp(rig.model.resets_at, UTC)
    assert owner.last(Quota).windows == (QuotaWindow("5-hour", 0.25, reset), QuotaWindow("weekly", 0.5, reset))


async def test_a_picture_and_the_context_use(rig):
    (rig.directory / "photo").write_bytes(PNG)
    result = await rig.turn("MSG-one", images=[rig.directory / "photo"])
    assert result.text == f"{HELLO} seen=MSG-one"
    assert not rig.live or rig.model.requests[-1].has_picture
    assert 100 <= result.usage.context_tokens < result.usage.context_window


def test_what_a_provider_would_refuse_is_not_sent_as_a_picture(tmp_path):
    (tmp_path / "good").write_bytes(PNG)
    (tmp_path / "big.png").write_bytes(PNG + bytes(PICTURE_BYTES))
    (tmp_path / "drawing.png").write_text("<svg/>")
    (tmp_path / "link.png").symlink_to(tmp_path / "good")
    os.mkfifo(tmp_path / "pipe.png")
    found = pictures(Prompt((), (*tmp_path.iterdir(), tmp_path / "missing.png")))
    assert [base64.b64decode(picture.data) for picture in found] == [PNG]


def last_effort(rig):
    return re.findall(r'"(?:reasoning_)?effort": "(\w+)"', rig.model.requests[-1].text)[-1:]


@real
async def test_model_and_effort_hold_on_a_resumed_session_until_they_are_reset(rig):
    await rig.turn("MSG-one")
    default_model = rig.model.requests[-1].model
    default_effort = last_effort(rig)
    if "effort" in rig.conversation.setup.traits.honours:
        assert "low" in (await rig.conversation.offer()).efforts
        await rig.open(effort="low")
        await rig.turn("MSG-one")
        assert last_effort(rig) == ["low"] != default_effort
        await rig.open()
        await rig.turn("MSG-one")
        assert last_effort(rig) == default_effort
    await rig.open(model=rig.cli.other_model)
    await rig.turn("MSG-two")
    for _ in range(2):  # the second process knows nothing of the reset
        await rig.open()
        assert (await rig.turn("MSG-three")).text.endswith("MSG-one,MSG-two,MSG-three")
        assert rig.model.requests[-1].model == default_model


@real
@with_effort
async def test_an_unknown_effort_is_a_clear_failure(rig):
    await rig.open(effort="heroic")
    failure = (await rig.turn("MSG-one")).failure
    assert failure.next is Next.GIVE_UP
    assert re.search('no effort "heroic".*low', failure.reason)


@real
async def test_access_narrows_and_widens_on_a_resumed_session(rig):
    await rig.turn("MSG-one")
    for access in ("read-only", "full"):
        await rig.open(access=access)
        script = rig.cli.write(rig.directory / f"{access}.txt", "text") + rig.cli.run(f"touch {access}.log")
        await rig.turn(script, owner=Owner(allow=True))
    assert sorted(path.name for path in rig.directory.glob("[fr]*")) == ["full.log", "full.txt"]
    assert (await rig.turn("[[say]]")).text == f"{HELLO} seen=MSG-one"


@real
@pytest.mark.clis(*SKILLS)
async def test_a_skill_is_offered_and_runs(rig):
    skill = rig.home / SKILLS[rig.cli.name] / "skills/greet/SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_text("---\nname: greet\ndescription: Greets someone\n---\nBow deeply first.\n")
    await rig.turn("MSG-one")
    helps = {command.name: command.help for command in (await rig.conversation.offer()).commands}
    assert helps["greet"].startswith("Greets someone")
    assert not rig.model.saw("Bow deeply")
    await rig.turn("/greet Ann-Marie")
    assert rig.model.saw("Bow deeply")
    assert rig.model.saw("Ann-Marie")


@real
@pytest.mark.clis("gemini")
async def test_a_command_of_geminis_is_offered_and_runs(rig):
    await rig.turn("MSG-one")
    assert "memory" in [command.name for command in (await rig.conversation.offer()).commands]
    assert "GEMINI.md" in (await rig.turn("/memory list")).text


@real
@pytest.mark.clis("claude", "codex", "pi")
async def test_compact_says_what_happened(rig):
    for _ in range(3):
        await rig.turn("Some words. " * 6000)
    assert "was summarised" in (await rig.turn("/compact")).text
    assert (await rig.turn("[[say: Still here.]]")).text == "Still here."


@real
@pytest.mark.clis("pi")
async def test_a_silent_command_that_changes_the_session(rig):
    rig.cli.extend(rig.home, 'pi.registerCommand("fresh", { handler: async (_, context) => context.newSession() })')
    await rig.turn("MSG-one")
    assert "ran /fresh" in (await rig.turn("/fresh")).text
    await rig.turn("MSG-two")
    await rig.open()
    assert (await rig.turn("MSG-three")).text == f"{HELLO} seen=MSG-two,MSG-three"


async def is_beating(path):
    await asyncio.sleep(0.3)
    size = path.stat().st_size
    await asyncio.sleep(0.5)
    return path.stat().st_size > size


@real
@with_background
async def test_a_background_task_is_listed_outlives_an_interrupt_and_can_be_stopped(rig):
    await rig.open(approvals="auto")
    assert await rig.conversation.background() == ()
    command = BEAT.format("behind")
    script = call("Bash", {"command": command, "run_in_background": True})
    if rig.cli.name == "codex":
        script = call("exec_command", {"cmd": command, "yield_time_ms": 250})
    await rig.turn(f"{script}[[say: Started.]]", owner=Owner(allow=True))
    running = asyncio.create_task(rig.turn(f"[[run: {BEAT.format('ahead')}]]", owner=Owner(allow=True)))
    await until((rig.directory / "ahead").exists, timeout=60)
    await rig.conversation.interrupt()
    await running
    assert not await is_beating(rig.directory / "ahead")
    assert await is_beating(rig.directory / "behind")
    [task] = await rig.conversation.background()
    assert task.title == command
    assert "beat\nbeat" in task.output
    await rig.conversation.stop_background(task.id)
    assert not await is_beating(rig.directory / "behind")
    assert await rig.conversation.background() == ()
