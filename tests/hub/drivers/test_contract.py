"""What every warm driver does. Each test runs on the real CLI and on a recording of it."""

import asyncio
import time

import pytest

from hub.drivers.contract import Next, Part, SessionStarted
from hub.runtime.errors import ClawError
from hub.workspace.schema import parse
from hub.workspace.sessions import Session
from tests.emulators.events import until
from tests.emulators.model import HELLO
from tests.hub.drivers.rig import INSTRUCTIONS, Owner


async def test_answer(rig):
    owner = Owner()
    result = await rig.turn("MSG-one", owner=owner)
    assert (result.text, result.failure, result.exit_code) == (f"{HELLO} seen=MSG-one", None, 0)
    assert owner.text.strip() == result.text
    assert any(isinstance(event, SessionStarted) and event.id for event in owner.events)
    assert not rig.live or rig.model.saw(INSTRUCTIONS)


async def test_warm_process_and_resume(rig):
    results = [await rig.turn("MSG-one"), await rig.turn("MSG-two")]
    assert rig.conversation.alive
    assert rig.launcher.started == 1
    await rig.open()
    owner = Owner()
    results.append(await rig.turn("MSG-three", owner=owner))
    assert results[-1].text == owner.text.strip() == f"{HELLO} seen=MSG-one,MSG-two,MSG-three"
    # Usage is the turn's own, although some CLIs report running totals.
    assert [(result.usage.input_tokens, result.usage.output_tokens) for result in results] == [(100, 20)] * 3
    assert [result.usage.cost_usd or 0 for result in results] == pytest.approx([results[0].usage.cost_usd or 0] * 3)


async def test_approval(rig):
    owner, command = Owner(allow=True), "touch made.txt && echo finished-$((6 * 7))"
    result = await rig.turn(rig.cli.run(command), owner=owner)
    assert "finished-42" in result.text
    assert any("touch made.txt" in title for title in owner.tools)
    assert [command in request.detail for request in owner.permissions] == [True] * rig.cli.asks
    assert not rig.live or (rig.directory / "made.txt").exists()
    assert [(end.failed, end.output.strip()) for end in owner.tool_ends] == [(False, "finished-42")]


async def test_a_command_that_fails(rig):
    owner = Owner(allow=True)
    await rig.turn("[[run: echo broken-$((6 * 7)); exit 3]][[run: false]]", owner=owner)
    assert [end.failed for end in owner.tool_ends] == [rig.cli.tells_exit_codes] * 2
    assert "broken-42" in owner.tool_ends[0].output


async def test_every_response_of_a_turn_is_counted(rig):
    result = await rig.turn("[[run: true]][[run: true]][[say]]", owner=Owner(allow=True))
    assert (result.usage.input_tokens, result.usage.output_tokens) == (300, 60)


@pytest.mark.clis("claude", "codex", "gemini", "opencode")
async def test_denial(rig):
    owner = Owner(allow=False)
    result = await rig.turn(rig.cli.run("touch made.txt"), owner=owner)
    assert len(owner.permissions) == 1
    assert [end.failed for end in owner.tool_ends] == [True]
    assert not result.failure
    assert not (rig.directory / "made.txt").exists()
    assert (await rig.turn("[[say: Still here.]]")).text == "Still here."


async def test_interrupt(rig):
    owner = Owner()
    running = asyncio.create_task(rig.turn("MSG-one [[slow]]", owner=owner))
    await owner.sees_text()
    await rig.conversation.interrupt()
    assert HELLO not in (await running).text
    result = await rig.turn("MSG-two [[say]]")
    assert result.text.startswith(HELLO)
    assert result.text.endswith("MSG-two")
    assert rig.launcher.started == 1


@pytest.mark.clis("claude", "codex", "gemini", "opencode")
async def test_interrupt_while_the_owner_is_asked(rig):
    owner = Owner(allow=None)
    running = asyncio.create_task(rig.turn(rig.cli.run("touch made.txt"), owner=owner))
    await until(lambda: owner.permissions, timeout=120)
    await rig.conversation.interrupt()
    await running
    assert (await rig.turn("[[say: Still here.]]")).text == "Still here."
    assert not (rig.directory / "made.txt").exists()


async def test_rate_limit(rig):
    await rig.turn("MSG-one")
    started = time.monotonic()
    result = await rig.turn("[[429]]")
    assert time.monotonic() - started < 30  # left alone, a CLI retries for minutes
    assert result.failure.next is Next.WAIT_FOR_QUOTA
    if not rig.conversation.alive:
        await rig.open()
    assert (await rig.turn("MSG-two [[say]]")).text == f"{HELLO} seen=MSG-one,MSG-two"


@pytest.mark.real_cli
async def test_rate_limit_with_a_long_wait(rig):
    await rig.turn("MSG-one")
    started = time.monotonic()
    assert (await rig.turn("[[429: 50]]")).failure.next is Next.WAIT_FOR_QUOTA
    assert time.monotonic() - started < 30


async def test_refused_login(rig):
    failure = (await rig.turn("[[401]]")).failure
    assert failure.next is Next.LOG_IN
    assert f"`{rig.cli.name}" in failure.reason
    assert not rig.conversation.alive  # so that the next turn starts one that has read the new login


async def test_unknown_session(rig):
    rig.session, owner = parse(Session, {"env": {"SESSION_ID": rig.cli.unknown_session}}), Owner()
    result = await rig.turn("MSG-one", owner=owner)
    assert result.failure.next is Next.NEW_SESSION
    assert not owner.events


async def test_read_only(rig):
    (rig.directory / "notes.txt").write_text("readable-text")
    await rig.open(access="read-only")
    owner = Owner(allow=True)  # as with `approvals: never`: access does not rest on a refusal
    assert "readable-text" in (await rig.turn(rig.cli.read(rig.directory / "notes.txt"), owner=owner)).text
    await rig.turn(rig.cli.write(rig.directory / "made.txt", "text"), owner=owner)
    await rig.turn(rig.cli.run("touch made.txt"), owner=owner)
    assert not (rig.directory / "made.txt").exists()


async def test_lite_needs_no_approval(rig):
    owner = Owner()
    result = await rig.turn(rig.cli.log("halfway"), owner=owner)
    assert (result.failure, owner.permissions) == (None, [])
    assert [end.failed for end in owner.tool_ends] == [False]
    assert not rig.live or ["halfway" in body for body in rig.api_calls] == [True]


@pytest.mark.real_cli
async def test_changed_prompt_and_model_take_effect_on_resume(rig):
    await rig.open(prompt="Speak like a pirate.")
    await rig.turn("MSG-one")
    assert rig.model.saw("Speak like a pirate.")
    await rig.open(prompt="Speak like a judge.", model=rig.cli.other_model)
    assert (await rig.turn("MSG-two")).text == f"{HELLO} seen=MSG-one,MSG-two"
    last = rig.model.requests[-1]
    assert last.text.rfind("like a judge") > last.text.rfind("like a pirate")
    assert last.model == rig.cli.other_model.rpartition("/")[2]


@pytest.mark.real_cli
async def test_untyped_text_is_never_a_command_or_a_file(rig):
    (rig.directory / "private.txt").write_text("private-text")
    for command in ("/clear", "/init", "/compact", "!touch made.txt"):
        text = f'{command} see @private.txt @{rig.directory}/private.txt and @"private.txt" MSG-one'
        assert (await rig.turn(Part(text))).text == f"{HELLO} seen=MSG-one"
    assert not rig.model.saw("private-text")
    assert not (rig.directory / "made.txt").exists()


@pytest.mark.real_cli
async def test_long_text_arrives_whole(rig):
    text = "- buy milk\n---\n" + "Grüße 🚀 and more words.\n" * 8000 + "MSG-end"
    await rig.open(prompt="Be brief. " * 15_000 + "That is all.")
    assert (await rig.turn(text)).text == f"{HELLO} seen=MSG-end"
    assert rig.model.saw(text)
    assert rig.model.saw("That is all.")


@pytest.mark.real_cli
async def test_a_program_that_never_starts_up_is_given_up_on(rig, monkeypatch):
    monkeypatch.setattr("hub.drivers.warm.START_LIMIT", 0.2)
    await rig.open(wrapper=["sh", "-c", "sleep 600"])
    assert "did not start" in (await rig.turn("MSG-one")).failure.reason
    assert not rig.conversation.alive


@pytest.mark.real_cli
async def test_missing_program_says_how_to_install_it(rig):
    (rig.root / "bin" / rig.cli.name).unlink()
    rig.env["PATH"] = str(rig.root / "bin")
    with pytest.raises(ClawError, match=rf"`{rig.cli.name}` was not found.*npm"):
        await rig.turn("MSG-one")
