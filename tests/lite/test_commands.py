import ast
import asyncio
import json
import os
import socket
import subprocess
import sys

import pytest

from agent_api.export import source
from lite.clawmini_lite import COMMANDS


@pytest.mark.parametrize(
    ("words", "route", "body"),
    [
        (["log", "halfway", "through 🚀"], "/log", {"text": "halfway through 🚀"}),
        (["log", "- buy milk"], "/log", {"text": "- buy milk"}),
        (["log", "--", "--force", "failed"], "/log", {"text": "--force failed"}),
        (["outside", "git push && echo $?"], "/outside", {"command": "git push && echo $?"}),
        (["outside", "git", "commit", "-m", "a; b", "--", "-h"], "/outside", {"command": "git commit -m 'a; b' -- -h"}),
        (["outside", "--", "ls", "-l"], "/outside", {"command": "ls -l"}),
        (["history", "-n", "3"], "/history", {"limit": 3}),
        (["jobs", "add", "t", "--at", "1m", "--tz", "UTC"], "/jobs/add", {"name": "t", "at": "1m", "timezone": "UTC"}),
        (["memory", "add", "x", "-t", "a", "-t", "b"], "/memory/add", {"text": "x", "topics": ["a", "b"]}),
        (["subagents", "send", "s", "--async", "go"], "/subagents/send", {"id": "s", "text": "go", "async": True}),
    ],
)
async def test_a_command_is_one_request(lite, words, route, body):
    assert await lite.run(*words) == (0, "", "")
    assert lite.requests == [(route, body)]


async def test_a_dash_reads_the_text_from_stdin(lite):
    await lite.run("log", "-", stdin="two\nlinés".encode())
    assert lite.requests == [("/log", {"text": "two\nlinés"})]


async def test_lists_are_printed_as_json_in_any_locale(lite):
    lite.answer = [{"id": "thé"}]
    code, out, _ = await lite.run("jobs", "list")
    assert (code, json.loads(out)) == (0, lite.answer)


async def test_a_refusal_goes_to_stderr(lite):
    lite.answer, lite.status = {"error": "No such job."}, 404
    assert await lite.run("jobs", "delete", "x") == (1, "", "clawmini-lite: No such job.\n")


async def test_another_server_s_error_is_no_success(lite):
    lite.answer, lite.status = {"message": "upstream is down"}, 502
    code, out, err = await lite.run("log", "x")
    assert (code, out) == (1, "") and "502" in err


async def test_proxy_variables_are_ignored_and_a_missing_hub_is_explained(lite):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        assert await lite.run("log", "x", http_proxy=url, HTTP_PROXY=url, ALL_PROXY=url) == (0, "", "")
        for env, said in ((url, "Can't reach the hub"), ("nonsense", "must look like"), ("", '"api": true')):
            code, _, err = await lite.run("log", "x", CLAW_API_URL=env)
            assert code == 1 and said in err and "Traceback" not in err


async def test_one_help_page_teaches_every_option(lite):
    code, out, _ = await lite.run("--help")
    assert code == 0
    for name, (about, args) in COMMANDS.items():
        assert f"clawmini-lite {name}" in out and about in out
        assert all(flag in out for arg in args for flag in arg.flags)


@pytest.mark.parametrize("words", [[], ["jobs"], ["nonsense"], ["log"], ["history", "-n", "many"]])
async def test_bad_usage_exits_2(lite, words):
    code, out, err = await lite.run(*words)
    assert (code, out, lite.requests) == (2, "", []) and "clawmini-lite" in err


async def test_reply_uploads_bytes_under_their_names(lite):
    data, name = os.urandom(1_000_000), 'a "b"; é%20.png'
    (lite.folder / name).write_bytes(data)
    (lite.folder / "empty").touch()
    assert await lite.run("reply", "-f", name, "-f", "empty", "two", "files") == (0, "", "")
    assert lite.requests == [("/reply", [(None, b"two files"), (name, data), ("empty", b"")])]


async def test_a_second_file_is_not_taken_for_the_caption(lite):
    for name in ("a.png", "b.png"):
        (lite.folder / name).touch()
    code, _, err = await lite.run("reply", "-f", "a.png", "b.png")
    assert (code, lite.requests) == (2, []) and "-f before each file" in err
    for caption in ("a.png", "b.png is next"):
        assert await lite.run("reply", "-f", "a.png", caption) == (0, "", "")


async def test_a_reader_that_has_had_enough_is_no_error(lite):
    lite.answer = ["x" * 1_000_000]
    script = '"$0" -I -S ../clawmini-lite history | { read -r line; echo "$line"; }'
    env = {"CLAW_API_URL": lite.url, "CLAW_API_TOKEN": "the-token"}
    options = {"cwd": lite.folder, "env": env, "capture_output": True}
    done = await asyncio.to_thread(subprocess.run, ["/bin/sh", "-c", script, sys.executable], **options)
    assert (done.stdout, done.stderr) == (b"[\n", b"")


@pytest.mark.parametrize("name", ["missing", "pipe", "."])
async def test_reply_takes_only_files(lite, name):
    os.mkfifo(lite.folder / "pipe")
    code, _, err = await lite.run("reply", "-f", name)
    assert (code, lite.requests) == (1, []) and "Traceback" not in err


@pytest.mark.parametrize("name", ["../outside", "link", "folder-link/outside", ".env", ".clawmini/settings.json"])
async def test_a_confined_agent_sends_nothing_hidden_or_from_elsewhere(lite, name):
    (lite.folder / ".clawmini").mkdir()
    for path in ("../outside", ".env", ".clawmini/settings.json"):
        (lite.folder / path).write_text("private")
    (lite.folder / "link").symlink_to("../outside")
    (lite.folder / "folder-link").symlink_to("..")
    code, _, err = await lite.run("reply", "-f", name, CLAW_LITE_FILES=str(lite.folder))
    assert (code, lite.requests) == (1, []) and "Only files in" in err


def test_it_is_written_for_python_3_8():
    assert ast.parse(source(), feature_version=(3, 8)).body
