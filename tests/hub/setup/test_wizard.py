"""`clawmini setup` on a real terminal, and from a script."""

import asyncio
import os
from pathlib import Path

import pytest

from hub.control import client
from hub.workspace.agents import resolve
from tests import needs
from tests.adapters.rig import OWNER
from tests.emulators.discord import FakeDiscord
from tests.emulators.telegram import FakeTelegram
from tests.harness import until
from tests.hub.drivers.test_templates import AIDER
from tests.hub.setup import standins
from tests.terminal import Terminal


@pytest.fixture
def claude(bare_hub):
    standins.install(bare_hub.bin, "claude", standins.CLAUDE)


@pytest.fixture
def no_sandbox(bare_hub):
    (bare_hub.bin / "bwrap").unlink(missing_ok=True)


async def answer(tty, question, text="", end="\n"):
    await tty.answer(question + r".*: ", text + end)


async def test_from_an_empty_folder_to_the_first_dm(bare_hub, claude, no_sandbox):
    async with FakeTelegram() as telegram:
        bare_hub.env["CLAWMINI_TELEGRAM_API_BASE_URL"] = telegram.url
        with Terminal(bare_hub, "setup") as tty:
            await answer(tty, "Which agent")
            await answer(tty, "Which folder")
            await answer(tty, "Which time zone", "Mars/Olympus")
            await answer(tty, "Which time zone", "new york")
            await answer(tty, "Which chat app")
            await answer(tty, "understand voice notes")
            await answer(tty, "Bot token", telegram.token)
            code = await tty.expect(r"\?start=(\w+)\s")
            telegram.dm(OWNER, f"/start {code[1]}")
            assert await tty.exit_code() == 0
            screen = tty.screen
        await telegram.said("Paired!")
        telegram.dm(OWNER, "hi")
        await telegram.said(f"Hello from {bare_hub.root}/work")
        await asyncio.to_thread(bare_hub.cli, "doctor")

    assert "It answered: Hello from" in screen
    assert "inside its CLI's own sandbox" in screen
    assert telegram.token not in screen
    assert [record["role"] for record in bare_hub.records()] == ["user", "log"]  # no second welcome
    assert bare_hub.read("settings.json")["timezone"] == "America/New_York"
    assert os.listdir(bare_hub.workspace.chats) == ["default"]
    assert [record["content"] for record in bare_hub.records(role="user")] == ["hi"]


async def test_a_script_answers_every_question_with_a_flag(bare_hub, claude, tmp_path):
    project = tmp_path / "my project"
    project.mkdir()
    (project / "notes.md").write_text("mine")
    async with FakeDiscord() as discord:
        config = discord.config(OWNER)
        bare_hub.write("adapters/discord/config.json", {key: config[key] for key in ("apiBaseUrl", "gatewayUrl")})
        flags = ["-a", "claude", "-d", "../my project", "--no-sandbox", "--tz", "Europe/Berlin", "--bot", "discord"]
        flags += ["--token", "-", "--owner", OWNER]
        await asyncio.to_thread(bare_hub.cli, "setup", *flags, stdin=config["botToken"] + "\n")
        await discord.said("Paired!")

    assert bare_hub.send("hi", chat="any-new-chat")["content"] == f"Hello from {project}"
    assert os.listdir(project) == ["notes.md"]


def test_the_sandbox_is_on_where_it_works_and_a_second_run_keeps_the_answers(bare_hub, claude):
    first = bare_hub.cli("setup", "--yes", "-d", "code", "--tz", "Asia/Tokyo")
    works = "sandbox: It works" in bare_hub.cli("doctor").stdout
    assert resolve(bare_hub.workspace, "default").settings.sandbox is works, first.stderr
    before = bare_hub.read("settings.json"), bare_hub.read("agents/default/settings.json")

    bare_hub.cli("setup", "--yes")

    assert (bare_hub.read("settings.json"), bare_hub.read("agents/default/settings.json")) == before


async def test_with_no_cli_it_says_how_to_get_one_and_serve_goes_on_with_the_echo_agent(bare_hub):
    with Terminal(bare_hub, "serve") as tty:
        await answer(tty, "Set one up now", "Yes")
        await tty.expect("npm install -g @anthropic-ai/claude-code")
        await answer(tty, "Which agent")
        await answer(tty, "Which time zone")
        await answer(tty, "Which chat app", "none")
        await tty.expect("It answered: This is a test")
        await tty.expect("serves")

        assert bare_hub.send("hi")["content"] == "hi"


@pytest.mark.parametrize("key", ["\x03", "\x04"], ids=["Ctrl-C", "Ctrl-D"])
async def test_leaving_at_a_question_leaves_nothing(bare_hub, claude, key):
    with Terminal(bare_hub, "setup", "--no-sandbox") as tty:
        await answer(tty, "Which agent")
        await answer(tty, "Which folder")
        await answer(tty, "Which time zone", end=key)

        assert await tty.exit_code() == 130
    assert not os.listdir(bare_hub.root)


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("-a claude", "Give --directory, or --yes"),
        ("-y -a codex", "npm install -g @openai/codex"),
        ("-y -a clawd", "Choose from: claude, "),
        ("-y -d .clawmini/x", "holds the bot's token"),
        ("-y -d ../bin/claude/x", "is a file"),
        ("-y --sandbox", "give --no-sandbox"),
        ("-y -a pi", "needs the sandbox, or --unconfined"),
        ("-y --tz GMT+2", "not a time zone"),
        ("-y --tz Eastern", "not a time zone"),
        ("-y --fallback codex", "Choose from: none"),
        ("-y --project-roots nowhere", "is not a folder"),
        ("-y --token 123:abc", "--bot"),
    ],
)
def test_a_bad_flag_is_refused_before_anything_is_written(bare_hub, claude, no_sandbox, flags, said):
    standins.install(bare_hub.bin, "pi", "")

    assert said in bare_hub.cli("setup", *flags.split(), code=1).stderr
    assert not os.listdir(bare_hub.root)


def test_a_cli_that_is_a_shell_command_is_set_up_and_missed_when_it_has_gone(bare_hub):
    standins.install(bare_hub.bin, "aider", AIDER.partition("\n")[2], "/bin/sh")

    assert "It answered" in bare_hub.cli("setup", "-y", "--no-sandbox", "--unconfined").stderr
    assert f"It runs {bare_hub.bin}/aider" in bare_hub.cli("doctor").stdout
    (bare_hub.bin / "aider").unlink()
    assert "needs `aider`" in bare_hub.cli("doctor", code=1).stdout


def test_a_failed_test_turn_says_why_and_another_agent_can_be_chosen(bare_hub, claude):
    bare_hub.env["STAND_IN_FAILURE"] = "Not logged in"

    assert "Not logged in" in bare_hub.cli("setup", "-y", "--no-sandbox", code=1).stderr
    assert "It answered" in bare_hub.cli("setup", "-y", "-a", "echo").stderr


def test_an_agent_of_the_owners_making_is_never_replaced(hub, claude):
    hub.agent("echo my own")

    assert "has its own agent" in hub.cli("setup", "-y", "-a", "claude", code=1).stderr
    assert "It answered: my own" in hub.cli("setup", "-y").stderr


def test_the_clis_own_models_are_offered_after_a_turn_and_after_a_restart(bare_hub, claude):
    bare_hub.cli("setup", "-y", "--no-sandbox")
    until(lambda: bare_hub.read("state/models/agents/default.json"))
    client.stop(bare_hub.workspace)

    buttons = bare_hub.start().send("/model")["buttons"]

    assert [button["command"] for button in buttons] == ["/model opus", "/model haiku"]


@needs.sandbox
def test_a_new_agent_gets_auto_and_one_that_exists_keeps_its_mode(bare_hub, claude):
    bare_hub.cli("setup", "-y", code=None)
    assert bare_hub.read("agents/default/settings.json")["approvals"] == "auto"

    bare_hub.configure("agents/default/settings.json", approvals="ask")
    bare_hub.cli("setup", "-y", code=None)
    assert bare_hub.read("agents/default/settings.json")["approvals"] == "ask"


async def test_a_second_cli_is_offered_as_the_fallback_and_can_be_taken_back(bare_hub, claude):
    standins.install(bare_hub.bin, "codex", "")
    with Terminal(
        bare_hub, "setup", "-a", "claude", "-d", "work", "--no-sandbox", "--tz", "UTC", "--bot", "none"
    ) as tty:
        await answer(tty, "Which CLI should carry on")
        assert await tty.exit_code() == 0
    (bare_hub.bin / "codex").unlink()  # as in a shell with another PATH
    bare_hub.cli("setup", "-y")

    assert bare_hub.read("agents/default/settings.json")["fallbacks"] == [{"agent": "codex"}]
    assert resolve(bare_hub.workspace, "codex").cli == "codex"

    bare_hub.cli("setup", "-y", "--fallback", "none")
    assert "fallbacks" not in bare_hub.read("agents/default/settings.json")


def test_yes_sends_no_conversation_to_a_second_cli(bare_hub, claude):
    standins.install(bare_hub.bin, "codex", "")

    bare_hub.cli("setup", "-y", "--no-sandbox")

    assert "fallbacks" not in bare_hub.read("agents/default/settings.json")


def test_folders_with_repositories_are_proposed_and_an_answer_is_kept(bare_hub):
    for folder in ("Projects/app/.git", "src/org/lib/.git", "code/notes", "Music/band/.git"):
        (Path(bare_hub.env["HOME"]) / folder).mkdir(parents=True)

    bare_hub.cli("setup", "-y")
    assert bare_hub.read("settings.json")["projectRoots"] == ["~/Projects", "~/src"]

    bare_hub.cli("setup", "-y", "--project-roots", "none")
    bare_hub.cli("setup", "-y")
    assert bare_hub.read("settings.json")["projectRoots"] == []
