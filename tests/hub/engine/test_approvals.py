import contextlib
import os
import pty
import signal
import subprocess

import pytest

from tests.harness import CLAWMINI, until
from tests.hub.engine.warm import make_warm


@pytest.fixture
def hub(hub):
    return make_warm(hub).start()


def asked(hub, text):
    """The message's id, the request that it led to, and that request's commands by label."""
    message = hub.post(text)
    request = hub.wait_for(source="approval", messageId=message)
    return message, request, {button["label"]: button["command"] for button in request["buttons"]}


def test_a_press_counts_once_and_for_its_own_request(hub):
    first, request, old = asked(hub, "run echo ``` " + "x" * 5000)
    assert "````\necho ``` " + "x" * 5000 + "\n````" in request["content"]
    hub.send(old["Allow"])
    assert hub.outcome(first)["content"] == "allow"

    second, _, _ = asked(hub, "run rm -rf x")
    assert "no longer open" in hub.send(old["Allow"])["error"]
    hub.send("/deny")
    assert hub.outcome(second)["content"] == "deny"


def test_allow_for_this_session_covers_that_command_until_a_new_session(hub):
    hub.send(asked(hub, "run make")[2]["Allow for this session"])
    assert hub.send("run make")["content"] == "allow"
    hub.send(asked(hub, "run make clean")[2]["Deny"])
    hub.send("/new")
    hub.send(asked(hub, "run make")[2]["Deny"])


def test_no_answer_is_a_denial_and_never_asks_nothing(hub):
    hub.configure(approvalTimeoutMs=100)
    assert hub.send("run make")["content"] == "deny"
    assert make_warm(hub, approvals="never").send("run make")["content"] == "allow"
    assert len(hub.records(source="approval")) == 2


def test_a_turn_that_waits_for_the_owner_holds_no_slot_and_can_be_stopped(hub):
    hub.configure(maxConcurrentRuns=1)
    message, _, buttons = asked(hub, "run make")
    assert hub.send("hi", chat="other")["content"] == "got hi"
    hub.send("/stop")
    assert hub.outcome(message)["outcome"] == "stopped" and hub.send(buttons["Allow"])["outcome"] == "failed"


def test_a_question_becomes_buttons(hub):
    message, _, buttons = asked(hub, "choose tea coffee")
    hub.send(buttons["coffee"])
    assert hub.outcome(message)["content"] == "coffee"


def test_a_terminal_shows_progress_and_takes_the_answer(hub):
    ours, theirs = pty.openpty()
    os.set_blocking(ours, False)
    screen = bytearray()

    def see(text):
        def look():
            with contextlib.suppress(BlockingIOError):
                screen.extend(os.read(ours, 4096))
            return text.encode() in screen

        until(look, text)
        del screen[: screen.index(text.encode()) + len(text)]

    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    with subprocess.Popen([CLAWMINI, "chat"], cwd=hub.root, env=hub.env, **streams) as chat:
        try:
            for expected, typed in [("> ", "run make"), ("3. Deny", "1")]:
                see(expected)
                os.write(ours, f"{typed}\n".encode())
            see("allow\r\n")
            see("> ")  # after the line that says what the turn changed
            os.write(ours, b"work\n")
            see("Bash: make test so far")
            chat.send_signal(signal.SIGINT)
            see("Stopped.")
        finally:
            chat.kill()


def test_what_was_allowed_goes_with_its_chat(hub):
    for _ in range(2):
        message = hub.post("run make", chat="work")
        hub.wait_for("work", source="approval", messageId=message)
        hub.send("/approve session", chat="work")
        assert hub.outcome(message, "work")["content"] == "allow"
        hub.call("chats.delete", chat="work")
