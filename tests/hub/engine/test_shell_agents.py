import json
from pathlib import Path

import pytest

from tests.harness import is_alive, until

REMEMBERING = {
    "append": 'printf "x\\n[%s] %s" "$SESSION_ID" "$CLAW_CLI_MESSAGE"',
    "getSessionId": "head -n 1",
    "getMessageContent": "tail -n +2",
}
NEW = 'printf "sid-$$\\n[new] %s" "$CLAW_CLI_MESSAGE"'


def test_text_reaches_the_agent_as_text(hub):
    hub.start()
    for text in [
        "- buy milk",
        "---\n\ttwo  spaces\n",
        "$(touch x) `touch x` '\"; *",
        "👩‍👩‍👧 می‌خواهم 🏴󠁧󠁢󠁳󠁣󠁴󠁿",
        "é" * 400_000,
    ]:
        assert hub.send(text)["content"] == text
    assert not (hub.root / "x").exists()
    assert hub.send("a\0\x1b\u202eb\u200b\U000e0041\r\nc")["content"] == "ab\nc"
    assert hub.records(role="user")[-1]["content"].startswith("a\0\x1b")


def test_a_message_too_long_for_a_variable_leaves_its_start_and_the_path(hub):
    hub.agent('printf %s "$CLAW_CLI_MESSAGE" | tail -n 1; echo; wc -c < "$CLAW_MESSAGE_FILE"')
    note, size = hub.start().send("x" * 200_000)["content"].splitlines()
    assert "The whole is in" in note and int(size) == 200_000


def test_the_environment_has_the_chat_and_none_of_the_hubs_settings(hub):
    hub.env |= {"CLAWMINI_TELEGRAM_BOT_TOKEN": "123:secret-token", "KEPT": "yes"}
    hub.agent("env; cat", env={"PORT": 80})
    result = hub.start().send("hi", chat="work")
    lines = result["content"].splitlines()
    assert {"KEPT=yes", "PORT=80", "CLAW_CHAT_ID=work", "CLAW_AGENT_ID=default"} <= set(lines)
    assert "secret-token" not in result["content"] and "env" not in result


def test_each_chat_has_its_own_session_which_survives_a_failure_and_a_restart(hub):
    hub.agent(NEW, commands=REMEMBERING | {"append": '[ "$CLAW_CLI_MESSAGE" != fail ] && ' + REMEMBERING["append"]})
    assert hub.start().send("one")["content"] == "[new] one"
    assert hub.send("other", chat="work")["content"] == "[new] other"
    session_id = hub.read("agents/default/sessions/default/settings.json")["env"]["SESSION_ID"]
    assert hub.send("fail")["outcome"] == "failed"
    hub.stop()
    assert hub.start().send("two")["content"] == f"[{session_id}] two"
    assert hub.read("chats/work/settings.json")["sessions"] == {"default": "work"}


def test_a_session_is_not_resumed_in_another_folder(hub):
    hub.agent(NEW, "coder", commands=REMEMBERING)
    hub.start().send("the first", agent="coder")
    hub.cli("agents", "update", "coder", "-d", "elsewhere")
    answer = hub.send("the second")["content"]
    assert answer.startswith("[new]") and "User: the first" in answer and answer.endswith("the second")
    assert "context was lost" in hub.records(source="hub")[0]["content"]


def test_a_failing_extractor_leaves_the_raw_output(hub):
    hub.agent("echo raw", commands={"getMessageContent": "echo broken >&2; exit 4"})
    result = hub.start().send("hi")
    assert (result["outcome"], result["content"]) == ("answered", "raw\n")
    assert "getMessageContent failed with exit code 4: broken" in result["stderr"]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"commands": {"new": "echo oh no >&2; exit 3"}}, ["exit code 3", "oh no"]),
        ({"commands": {"new": "no-such-program"}}, ["no-such-program", "PATH searched", "/bin"]),
        ({"commands": {"new": "true"}, "directory": "gone"}, ["gone does not exist"]),
        ({"commands": {"new": "sleep 60"}, "timeoutMs": 50}, ["time limit"]),
        ({"commands": {"new": "true"}, "env": {"HUGE": "x" * 3_000_000}}, ["Argument list too long"]),
        ({}, ["has no command"]),
    ],
)
def test_a_failed_turn_says_why(hub, settings, expected):
    hub.configure(defaultAgent=settings)
    done = hub.start().cli("messages", "send", "hi", code=1)
    assert done.stdout == "" and all(part in done.stderr for part in expected), done.stderr


def test_output_past_the_limit_goes_to_a_file(hub):
    hub.agent('head -c "$CLAW_CLI_MESSAGE" /dev/zero | tr "\\0" x')
    assert "contentFile" not in hub.start().send(str(1 << 20))
    result = hub.send(str(5 << 20))
    assert len(result["content"]) == 1 << 20
    with open(result["contentFile"]) as whole:
        assert whole.read() == "x" * (5 << 20)


def test_a_turn_ends_with_its_agent_and_a_leftover_ends_with_the_hub(hub):
    hub.agent("sleep 600 & echo $!")
    sleeper = hub.start().send("go")["content"]
    assert is_alive(sleeper)
    hub.stop()
    until(lambda: not is_alive(sleeper))


def test_an_agent_that_reads_its_input_to_the_end_is_not_left_waiting(hub):
    hub.agent("cat; echo done")
    assert hub.start().send("go")["content"] == "done\n"


def test_a_time_limit_ends_that_runs_children_and_no_others(hub):
    hub.agent("sleep 600 & echo $!")
    hub.agent("sleep 600 & echo $! > child; wait", "slow", timeoutMs=2000)
    bystander = hub.start().send("go")["content"]
    assert "time limit" in hub.send("go", agent="slow")["error"]
    until(lambda: not is_alive((hub.root / "slow/child").read_text()))
    assert is_alive(bystander)


def test_attachments_land_beside_the_agent_and_never_overwrite(hub, tmp_path):
    hub.start()
    for content in ("first", "second"):
        (tmp_path / "notes.txt").write_text(content)
        answer = hub.cli("messages", "send", "read", "-f", tmp_path / "notes.txt").stdout
    folder = hub.root / "clawmini-files"
    assert answer == f"read\n\nAttached file: {folder / 'notes-2.txt'}\n"
    assert [(folder / name).read_text() for name in ("notes.txt", "notes-2.txt")] == ["first", "second"]


def test_a_files_name_survives_in_any_script_and_its_copy_goes_with_the_chat(hub, tmp_path):
    (tmp_path / "रिपोर्ट.txt").write_text("x")
    hub.start().cli("messages", "send", "read", "-f", tmp_path / "रिपोर्ट.txt")
    copy = hub.root / "clawmini-files" / "रिपोर्ट.txt"
    assert copy.read_text() == "x"

    hub.cli("chats", "delete", "default")

    assert not copy.exists()


def test_an_agent_cannot_steer_attachments_elsewhere_with_a_link(hub, tmp_path):
    (tmp_path / "notes.txt").write_text("x")
    (hub.root / "clawmini-files").symlink_to(hub.home)
    assert hub.start().send("read", files=[str(tmp_path / "notes.txt")])["outcome"] == "failed"
    assert not (hub.home / "notes.txt").exists()


def test_replay_gives_a_forgetful_agent_the_conversation(hub):
    hub.agent('cp "$CLAW_MESSAGE_FILE" prompt; echo noted', replay=True)
    hub.start().send("my name is Ada")
    hub.send("elsewhere", chat="other")
    hub.send("who am I?")
    prompt = (hub.root / "prompt").read_text()
    assert "User: my name is Ada\n\nAssistant: noted" in prompt and "elsewhere" not in prompt


def test_a_setting_that_the_cli_cannot_honour_is_reported_once(hub):
    hub.agent('echo "$MODEL"', model="big", temperature=0.2)
    assert hub.start().send("one")["content"] == "big\n"
    hub.send("two")
    (notice,) = hub.records(source="hub")
    assert notice["content"].endswith("temperature.")
    assert "env" not in json.dumps(list(map(list, hub.records())))


def test_a_huge_extracted_answer_is_kept_whole(hub):
    hub.agent("yes noise | head -c 3000000", commands={"getMessageContent": "tr a-z A-Z"})
    result = hub.start().send("go")
    assert Path(result["contentFile"]).read_text() == "NOISE\n" * 500_000 and result["content"].startswith("NOISE")


def test_a_failure_shows_the_real_end_of_a_huge_stderr(hub):
    hub.agent("yes noise | head -c 3000000 >&2; echo the cause >&2; exit 1")
    assert hub.cli("messages", "send", "go", code=1).stderr.count("the cause") == 1
