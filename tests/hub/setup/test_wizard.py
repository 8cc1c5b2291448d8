"""`clawmini setup` on a real terminal, and from a script."""

import asyncio
import io
import os

import pexpect
import pytest

from hub.cli import client
from hub.workspace.agents import resolve
from tests.adapters.rig import OWNER
from tests.emulators.discord import FakeDiscord
from tests.emulators.telegram import FakeTelegram
from tests.harness import CLAWMINI, PATIENCE, until
from tests.hub.setup import standins


class Terminal:
    def __init__(self, hub, *args):
        env = hub.env | {"TERM": "xterm", "NO_COLOR": "1"}
        self.child = pexpect.spawn(CLAWMINI, list(args), PATIENCE, cwd=hub.root, env=env, encoding="utf-8")
        self.child.logfile_read = self.screen = io.StringIO()

    def answer(self, question, answer=""):
        self.child.expect(question + r".*: ")
        self.child.sendline(answer)

    def finish(self):
        self.child.expect(pexpect.EOF)
        assert "Traceback" not in self.screen.getvalue()
        return self.child.wait()


@pytest.fixture
def terminal(bare_hub):
    opened = []
    yield lambda *args: opened.append(Terminal(bare_hub, *args)) or opened[-1]
    for each in opened:
        each.child.close(force=True)


@pytest.fixture
def claude(bare_hub):
    standins.install(bare_hub.bin, "claude", standins.CLAUDE)


@pytest.fixture
def no_sandbox(bare_hub):
    (bare_hub.bin / "bwrap").unlink(missing_ok=True)


async def test_from_an_empty_folder_to_the_first_dm(bare_hub, claude, no_sandbox, terminal):
    def person(telegram):
        tty = terminal("setup")
        tty.answer("Which agent")
        tty.answer("Which folder")
        tty.answer("time zone", "Mars/Olympus")
        tty.answer("not a time zone", "new york")
        tty.answer("chat app")
        tty.answer("Bot token", telegram.token)
        tty.child.expect(r"\?start=(\w+)\s")
        return tty

    async with FakeTelegram() as telegram:
        bare_hub.env["CLAWMINI_TELEGRAM_API_BASE_URL"] = telegram.url
        tty = await asyncio.to_thread(person, telegram)
        telegram.dm(OWNER, f"/start {tty.child.match[1]}")
        assert await asyncio.to_thread(tty.finish) == 0
        await telegram.said("Your agent passed its test")
        telegram.dm(OWNER, "hi")
        await telegram.said(f"Hello from {bare_hub.root}/work")
        await asyncio.to_thread(bare_hub.cli, "doctor")

    screen = tty.screen.getvalue()
    assert "It answered: Hello from" in screen and "without the sandbox" in screen
    assert telegram.token not in screen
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
        await discord.said("Your agent passed its test")

    assert bare_hub.send("hi", chat="any-new-chat")["content"] == f"Hello from {project}"
    assert os.listdir(project) == ["notes.md"]


def test_the_sandbox_is_on_where_it_works_and_a_second_run_keeps_the_answers(bare_hub, claude):
    first = bare_hub.cli("setup", "--yes", "-d", "code", "--tz", "Asia/Tokyo")
    works = "sandbox: It works" in bare_hub.cli("doctor").stdout
    assert resolve(bare_hub.workspace, "default").settings.sandbox is works, first.stderr
    before = bare_hub.read("settings.json"), bare_hub.read("agents/default/settings.json")

    bare_hub.cli("setup", "--yes")

    assert (bare_hub.read("settings.json"), bare_hub.read("agents/default/settings.json")) == before


def test_with_no_cli_it_says_how_to_get_one_and_serve_goes_on_with_the_echo_agent(bare_hub, terminal):
    tty = terminal("serve")
    tty.answer("Set one up now", "Yes")
    tty.child.expect_exact("npm install -g @anthropic-ai/claude-code")
    tty.answer("Which agent")
    tty.answer("time zone")
    tty.answer("chat app", "none")
    tty.child.expect("It answered: This is a test")
    tty.child.expect("serves")

    assert bare_hub.call("status")["pid"] == tty.child.pid
    assert bare_hub.send("hi")["content"] == "hi"


@pytest.mark.parametrize("key", ["c", "d"])
def test_leaving_at_a_question_leaves_nothing(bare_hub, claude, terminal, key):
    tty = terminal("setup", "--no-sandbox")
    tty.answer("Which agent")
    tty.answer("Which folder")
    tty.child.expect("time zone.*: ")
    tty.child.sendcontrol(key)

    assert tty.finish() == 130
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
        ("-y --token 123:abc", "--bot"),
    ],
)
def test_a_bad_flag_is_refused_before_anything_is_written(bare_hub, claude, no_sandbox, flags, said):
    standins.install(bare_hub.bin, "pi", "")

    assert said in bare_hub.cli("setup", *flags.split(), code=1).stderr
    assert not os.listdir(bare_hub.root)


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
