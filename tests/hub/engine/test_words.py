"""Everything that the agent says reaches the phone: a real CLI, a real hub and the Telegram emulator."""

import asyncio
import subprocess

import pytest

from tests.adapters.rig import Bot
from tests.emulators import events
from tests.emulators.model import HELLO, THOUGHT, call
from tests.emulators.telegram import FakeTelegram
from tests.harness import until
from tests.hub.drivers.test_end_to_end import CLIS, add, claude_and_codex, each_cli, model  # noqa: F401
from tests.hub.drivers.test_passages import ANSWER, OPTIONS, PICTURE, PLAN

pytestmark = pytest.mark.real_cli
ANSWER_THEN_TOOL = f"[[text: {ANSWER}]][[run: echo saved]]"
WAKING = """
let woken = false;
pi.on("agent_end", () => {
  if (!woken) setTimeout(() => pi.sendMessage({ customType: "news", content: "News." }, { triggerTurn: true }), 300);
  woken = true;
});
"""


@pytest.fixture
async def phone(hub, add):  # noqa: F811
    """Starts a hub whose DM is answered by this CLI."""
    async with FakeTelegram() as app:
        bot = Bot(hub, app)

        async def start(cli, **settings):
            add("me", cli, **settings)
            hub.configure("chats/default/settings.json", defaultAgent="me")
            await bot.start()
            return bot

        yield start
        print(
            *(f"{event.kind} silent={event.silent} {event.text!r} {[*event.buttons]}" for event in app.sent), sep="\n"
        )
        hub.close()


async def exchange(bot, text):
    """The messages that the phone gets for it."""
    before = len(bot.messages)
    bot.dm(text)
    await settled(bot, text)
    return [event for event in bot.messages[before:] if event.text != "fence"]


async def settled(bot, text):
    message = (await bot.stored(text))[-1]
    await asyncio.to_thread(bot.hub.outcome, message["id"])
    since = len(bot.app.events)
    await bot.call("notify", text="fence")
    await bot.heard("fence", since)


def in_plain_view(event):
    """Its text, less what is folded away."""
    units = event.text.encode("utf-16-le")
    for entity in reversed([each for each in event.entities if each["type"] == "expandable_blockquote"]):
        units = units[: 2 * entity["offset"]] + units[2 * (entity["offset"] + entity["length"]) :]
    return units.decode("utf-16-le")


@each_cli
async def test_an_answer_arrives_in_one_message_whatever_follows_it_and_without_reasoning(phone, cli):
    bot = await phone(cli, approvals="never")
    for ending in ("[[say: Noted.]]", "[[nothing]]"):
        (message,) = await exchange(bot, f"[[run: echo looking]]{ANSWER_THEN_TOOL}{ending}")
        assert in_plain_view(message).count(ANSWER) == 1
        assert THOUGHT not in message.text
        assert "empty" not in message.text
        assert not message.silent
    (message,) = await exchange(
        bot, "[[text: <think>Secret.</think>]][[run: true]][[say: <think>Secret.</think>Four.]]"
    )
    assert message.text == "Four."
    assert not [event for event in bot.app.events if "Secret" in event.text]

    done = await asyncio.to_thread(bot.hub.cli, "messages", "send", f"{ANSWER_THEN_TOOL}[[say: Noted.]]")
    assert done.stdout == "Noted.\n"
    assert done.stderr.count(ANSWER) == 1


async def assert_plan_leads_to(bot, step, label):
    text = f"[[text: {PLAN}]]{step}[[say: Done.]]"
    bot.dm(text)
    request = await bot.app.wait_for(lambda event: label in event.buttons, timeout=60)
    assert PLAN in "\n".join(map(in_plain_view, bot.messages))
    assert sum(not event.silent for event in bot.messages) == 1
    bot.press(request, label)
    await settled(bot, text)
    assert bot.count("Do step 15") == 1
    assert bot.count("Done.") == 1


@each_cli
async def test_a_plan_arrives_with_its_approval(phone, cli):
    bot = await phone(cli)
    if not cli.asks:
        cli.extend(
            bot.hub.bin.with_name("home"), 'pi.on("tool_call", async (_, c) => void (await c.ui.confirm("?", "")));'
        )
    await assert_plan_leads_to(bot, cli.run("touch made.txt"), "Allow" if cli.asks else "Yes")


@claude_and_codex
async def test_a_plan_arrives_with_its_question(phone, cli):
    asked = {"question": "Proceed?", "header": "Plan", "options": OPTIONS}
    steps = {
        "claude": call("AskUserQuestion", {"questions": [asked | {"multiSelect": False}]}),
        "codex": call("request_user_input", {"questions": [asked | {"id": "plan"}]}),
    }
    await assert_plan_leads_to(await phone(cli), steps[cli.name], "Yes")


@each_cli
async def test_what_was_said_before_a_crash_arrives_with_the_report(phone, model, cli):  # noqa: F811
    bot = await phone(cli, approvals="never")
    await exchange(bot, "hello")
    bot.dm(f"{ANSWER_THEN_TOOL}[[slow]]")
    await events.until(lambda: '"said"' in bot.hub.workspace.chat_log("default").read_text())
    bot.hub.kill()
    await bot.start()
    assert ANSWER in in_plain_view(await bot.heard("The hub stopped")).partition("The hub stopped")[0]


@each_cli
def test_a_sub_agents_parent_gets_the_substance(hub, add, cli):  # noqa: F811
    add("me", cli, approvals="never")
    hub.agent('clawmini-lite subagents spawn --agent me "$CLAW_CLI_MESSAGE"', approvals="never")
    parent = hub.start().send(f"{ANSWER_THEN_TOOL}[[say: Noted.]]", agent="default")
    assert parent["content"] == f"{ANSWER}\n\nNoted.\n"


async def test_a_picture_that_codex_cannot_get_past_leads_to_a_new_session(phone, model):  # noqa: F811
    bot = await phone(CLIS["codex"], approvals="never")
    await exchange(bot, "MSG-one")
    model.refuses_pictures = True
    picture = bot.hub.root / "me/a.png"
    picture.write_bytes(PICTURE)
    assert any("picture" in event.text for event in await exchange(bot, CLIS["codex"].view(picture)))
    assert (await exchange(bot, "MSG-two [[say]]"))[-1].text == f"{HELLO} seen=MSG-one,MSG-two"


async def test_each_message_gets_its_own_answer_after_a_terminal_closed_on_a_background_task(phone, model):  # noqa: F811
    bot = await phone(CLIS["claude"], approvals="never")
    hub = bot.hub
    await exchange(bot, "hello")
    session = hub.read("agents/me/sessions/default/settings.json")["env"]["SESSION_ID"]
    await bot.ask("/handoff", session)
    task = call("Bash", {"command": "touch began; until test -e go; do sleep 0.1; done", "run_in_background": True})
    argv = ["claude", "--resume", session, "-p", f"{task}[[say: In the background.]]", "--allowedTools", "Bash"]
    transcript = next(hub.bin.with_name("home").rglob(f"{session}.jsonl"))
    with subprocess.Popen(argv, cwd=hub.root / "me", env=hub.env, stdin=subprocess.DEVNULL) as terminal:
        try:
            await asyncio.to_thread(until, lambda: '"text":"In the background."' in transcript.read_text())
        finally:
            terminal.kill()
            (hub.root / "me/go").touch()
    for word in ("One.", "Two.", "Three."):
        assert [event.text for event in await exchange(bot, f"[[say: {word}]]")] == [word]
    assert model.saw("task-notification")


async def test_a_turn_that_pi_begins_by_itself_is_delivered(phone, model):  # noqa: F811
    bot = await phone(CLIS["pi"])
    CLIS["pi"].extend(bot.hub.bin.with_name("home"), WAKING)
    model.default_script = f"{ANSWER_THEN_TOOL}[[say: Noted.]]"
    await bot.ask("[[say: Watching.]]", "Watching.")
    await bot.heard(ANSWER)
    assert [event.text for event in await exchange(bot, "[[say: Mine.]]")] == ["Mine."]
