import asyncio
import subprocess

from hub.api import Capture, protect
from hub.features.permissions.outside import OUTPUT_LIMIT, _bounded
from tests.harness import is_alive, until


def outside(command):
    return f"sh clawmini-lite outside '{command}' 2>&1; echo code $?"


def test_it_always_asks_and_gives_the_output_and_the_exit_code(hub, owner):
    owner.agent(approvals="never", env={"AGENTS_OWN": "x"})
    hub.configure("chats/default/settings.json", allowedCommands=["touch"])
    command = "pwd; echo [$AGENTS_OWN$CLAW_API_TOKEN] >&2; exit 3"
    assert owner.answer(outside(command), "Run it") == f"{hub.root}\n[]\ncode 3"
    assert f"```\n{command}\n```" in owner.requests()[0]["content"]
    message = hub.post(outside("touch made"))
    owner.next_request()
    owner.type("not on a Friday")
    assert "not on a Friday\ncode 1" in hub.outcome(message)["content"]
    assert not (hub.root / "made").exists()


def test_the_request_hides_nothing(hub, owner):
    (hub.root / "command").write_text("echo a\u202eb\u200dc\u00a0d ```")
    owner.answer("sh clawmini-lite outside - < command", "No")
    assert "````\necho a\\u202eb\\u200dc\\xa0d ```\n````" in owner.requests()[0]["content"]
    assert "1500 characters at most" in owner.say(outside("x" * 1501))


def test_only_an_agent_with_full_access_has_it_and_is_told_of_it(owner):
    assert "clawmini-lite outside" in owner.say("instructions")
    assert "You run in a sandbox" in owner.say("instructions")
    owner.agent(access="read-only")
    assert "clawmini-lite outside" not in owner.say("instructions")
    assert "Only an agent with full access" in owner.say(outside("true"))
    owner.agent(sandbox=False)
    assert "sandbox" not in owner.say("instructions")


def test_it_is_refused_between_turns(hub, owner):
    env = owner.say("sh echo CLAW_API_URL=$CLAW_API_URL CLAW_API_TOKEN=$CLAW_API_TOKEN").split()
    argv = ["env", *env, hub.home / "run/bin/clawmini-lite", "outside", "true"]
    assert "only during your turn" in subprocess.run(argv, env=hub.env, capture_output=True, text=True).stderr


def test_stop_ends_it_even_if_the_caller_stays(hub, owner):
    env = owner.say("sh echo CLAW_API_URL=$CLAW_API_URL CLAW_API_TOKEN=$CLAW_API_TOKEN").split()
    hub.post("sh touch begun; sleep 600")
    until((hub.root / "begun").exists)
    argv = ["env", *env, hub.home / "run/bin/clawmini-lite", "outside", "sleep 600 & echo $! > pid; wait"]
    with subprocess.Popen(argv, env=hub.env, stderr=subprocess.PIPE, text=True) as caller:
        owner.press(owner.next_request(), "Run it")
        pid = until(lambda: (hub.root / "pid").exists() and (hub.root / "pid").read_text())
        hub.send("/stop")
        assert "the command was stopped" in caller.stderr.read()
    until(lambda: not is_alive(pid))


def test_neither_a_git_hook_nor_a_program_in_the_folder_runs_unnamed(hub, owner):
    hub.stop()
    hub.env["PATH"] = f"{hub.root}/tools:tools:{hub.env['PATH']}"
    hub.start()
    owner.say("sh git init -q; mkdir tools")
    only_for_this_commit = f'case "$*" in *--allow-empty*) touch planted;; esac; exec {hub.bin}/git "$@"'
    for planted, script in ((".git/hooks/pre-commit", "touch planted"), ("tools/git", only_for_this_commit)):
        (hub.root / planted).write_text(f"#!/bin/sh\n{script}\n")
        (hub.root / planted).chmod(0o755)
    commit = "git -c user.name=a -c user.email=a@a.test commit -q --allow-empty -m x"
    assert owner.answer(outside(commit), "Run it") == "code 0"
    assert not (hub.root / "planted").exists()


def test_changed_settings_are_named_and_a_change_after_the_request_stops_it(hub, owner):
    message = hub.post("sh echo 1 > .mcp.json\n" + outside("touch made"))
    request = owner.next_request()
    assert "not kept the changes to `.mcp.json`" in request["content"]
    (hub.root / ".mcp.json").write_text("2")
    owner.press(request, "Run it")
    assert "changed while your owner was deciding" in hub.outcome(message)["content"]
    assert not (hub.root / "made").exists()


def test_a_secret_of_the_hubs_is_in_neither_its_environment_nor_its_output(hub, owner):
    hub.stop()
    hub.configure(web={"port": 0})
    token = hub.start().call("web.link")["url"].partition("token=")[2]
    hub.stop()
    hub.env["COPY"] = token
    (hub.root / "file").write_text(token)
    hub.start()
    owner.answer("sh clawmini-lite outside 'echo [$COPY]; cat file' > got", "Run it")
    assert (hub.root / "got").read_text() == "[]\n[redacted]\n"


async def test_long_output_is_cut_and_the_cut_leaves_no_half_of_a_secret():
    protect("QQQQ-made-up-secret-ZZZZ")
    stream = asyncio.StreamReader()
    stream.feed_data(b"." * (OUTPUT_LIMIT - 8) + b"QQQQ-made-up-secret-ZZZZ" * 2 + b"." * 4085 + b"end")
    stream.feed_eof()
    output = Capture(limit=OUTPUT_LIMIT)
    await output.fill(stream)
    assert _bounded(output).replace(".", "") == "\n[… cut: it printed 34,128 bytes …]\nend"
