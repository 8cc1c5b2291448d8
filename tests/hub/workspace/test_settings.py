import json
import stat

import pytest


def test_a_workspace_is_private(bare_hub):
    bare_hub.cli("init")
    bare_hub.start()
    assert [stat.S_IMODE((bare_hub.home / name).stat().st_mode) for name in (".", "hub.sock")] == [0o700, 0o600]
    assert bare_hub.read("settings.json")["formatVersion"] == 2


def test_a_file_as_an_editor_saves_it_works_and_keeps_its_unknown_keys(hub):
    text = json.dumps(
        {"formatVersion": 2, "mine": [1], "defaultAgent": {"commands": {"new": "echo $N"}, "env": {"N": 7}}}, indent=2
    )
    hub.write("settings.json", "\ufeff" + text.replace("\n", "\r\n"))
    assert hub.start().send("hi", chat="work")["content"] == "7\n"
    hub.cli("chats", "set-default", "work")
    assert hub.read("settings.json") == json.loads(text) | {"chats": {"defaultId": "work"}}


def test_choices_made_in_a_chat_keep_its_unknown_keys(hub):
    hub.write("chats/default/settings.json", {"mine": {"kept": None}})
    hub.start()
    for command in ("/model big", "/agent plan", "/tts off"):
        assert hub.send(command)["outcome"] == "answered"
    chosen = {"agentModels": {"default": "big"}, "defaultAgent": "plan", "tts": "off"}
    assert hub.read("chats/default/settings.json") == {"mine": {"kept": None}} | chosen


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('{\n// mine\n"api": true}', ["line 2", "comment"]),
        ('{\n"api": true,\n}', ["trailing comma"]),
        ('{"defaultagent": {}}', ['"defaultagent"', '"defaultAgent"']),
        ('{"timezone": "Mars/Olympus"}', ["timezone", "Europe/Berlin"]),
        ('{"formatVersion": 99}', ["upgrade"]),
        ("", ["empty"]),
    ],
)
def test_a_bad_file_is_named_with_its_cause_and_never_overwritten(hub, text, expected):
    hub.write("settings.json", text)
    for command in (["messages", "send", "hi"], ["chats", "set-default", "default"]):
        error = hub.cli(*command, code=1).stderr
        assert all(part in error for part in ["settings.json", *expected]), error
    assert (hub.home / "settings.json").read_text() == text


def test_a_broken_file_stops_only_what_needs_it_and_mending_it_needs_no_restart(hub):
    hub.write("chats/work/settings.json", "{,}")
    assert "chats/work/settings.json, line 1" in hub.start().send("hi", chat="work")["error"]
    assert hub.send("hi")["content"] == "hi"
    hub.write("chats/work/settings.json", {})
    assert hub.send("hi", chat="work")["content"] == "hi"
