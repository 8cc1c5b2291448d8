"""Sessions that move between a terminal and the hub."""

import contextlib
import shlex
import subprocess

import pytest

from tests.harness import until
from tests.hub.drivers.test_end_to_end import CLIS, add, claude_and_codex, model  # noqa: F401

# ruff: noqa: F811
pytestmark = pytest.mark.real_cli
STARTS = {"claude": ["-p"], "codex": ["exec"], "pi": ["-p"], "opencode": ["run"]}
with_stores = pytest.mark.parametrize("cli", [CLIS[name] for name in STARTS], ids=STARTS)


@contextlib.contextmanager
def in_terminal(desk, cli, prompt, resume=()):
    argv = [cli.name, *STARTS[cli.name], *resume, prompt]
    quiet = dict.fromkeys(("stdin", "stdout"), subprocess.DEVNULL)
    with subprocess.Popen(argv, cwd=desk.code / "api", env=desk.hub.env, **quiet) as process:
        try:
            yield process
        finally:
            process.terminate()


def at_the_desk(desk, cli, prompt, resume=()):
    with in_terminal(desk, cli, prompt, resume) as process:
        assert process.wait(90) == 0


def handoff(desk):
    """The arguments of the command that /handoff gives."""
    return shlex.split(desk.say("/handoff", "api").splitlines()[1].partition(" && ")[2])[1:]


def native_id(hub):
    session = hub.read("chats/api/settings.json")["sessions"]["me"]
    return hub.read(f"agents/me/sessions/{session}/settings.json")["env"]["SESSION_ID"]


@pytest.fixture
def api(hub, desk, add, cli):
    desk.repository("api")
    add("me", cli)
    hub.configure(projectRoots=[])
    hub.start().send("/agent me")


@with_stores
@pytest.mark.timeout(360)  # opencode is started five times
def test_a_terminals_session_is_found_continued_and_forked(hub, desk, api, model, cli):
    at_the_desk(desk, cli, "MSG-desk")
    desk.press(desk.press(hub.send("/project"), "api"), "Continue a session")
    listing = hub.wait_for("api", source="command")
    assert "in a terminal" in listing["content"]
    shown = desk.press(listing, "1. ", "api")["content"]
    assert shown.endswith("seen=MSG-desk")
    assert "fork" not in shown
    first = hub.send("MSG-phone", chat="api")
    assert first["content"].endswith("seen=MSG-desk,MSG-phone")
    second = hub.send("again", chat="api")
    assert first["usage"] == pytest.approx(second["usage"])  # the terminal's turn is not counted
    original = native_id(hub)
    with in_terminal(desk, cli, "[[slow]]", handoff(desk)):
        until(lambda: "[[slow]]" in model.requests[-1].text, "the terminal's turn")
        assert desk.say("MSG-forked [[say]]", "api").endswith("seen=MSG-desk,MSG-phone,MSG-forked")
    assert any("goes on in a fork" in record["content"] for record in hub.records("api"))
    assert native_id(hub) != original
    assert "\n2. " in desk.say("/sessions", "api")


@claude_and_codex
def test_after_a_handoff_the_phone_sees_the_terminals_turns(hub, desk, api, cli):
    hub.send("/project ~/code/api")
    desk.say("MSG-one", "api")
    resume = handoff(desk)
    desk.say("MSG-two", "api")
    until(lambda: not list(hub.workspace.scratch.iterdir()), "the hub's process to close")
    at_the_desk(desk, cli, "MSG-desk", resume)
    assert desk.say("MSG-back", "api").endswith("seen=MSG-one,MSG-two,MSG-desk,MSG-back")


@claude_and_codex
def test_a_clis_own_id_resumes_that_session(hub, desk, api, cli):
    at_the_desk(desk, cli, "MSG-desk")
    [file] = [*desk.home.glob(".claude/projects/*/*.jsonl"), *desk.home.glob(".codex/sessions/*/*/*/*.jsonl")]
    send = ("messages", "send", "-s", file.stem[-36:])
    assert "was begun in" in hub.cli(*send, "hi", code=1).stderr
    hub.send("/project ~/code/api")
    hub.cli(*send, "-c", "api", "MSG-one")
    assert hub.cli(*send, "-c", "api", "MSG-two").stdout.endswith("seen=MSG-desk,MSG-one,MSG-two\n")
