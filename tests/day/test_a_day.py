"""A day's work from a fresh install, only through the phone."""

import asyncio
import subprocess
import time

import pytest

from hub.chatlog.reader import forward
from tests.adapters.rig import OWNER
from tests.day.phone import new_phone
from tests.emulators.events import until
from tests.emulators.internet import PUBLIC, site
from tests.emulators.model import call
from tests.hub.drivers.test_end_to_end import CLIS
from tests.hub.drivers.test_passages import PICTURE

pytestmark = [pytest.mark.real_cli, pytest.mark.timeout(400)]
CALCULATOR = {"calc.py": "def add(a, b):\n    return a - b\n", ".gitignore": "go\nstarted\n"}
HELD = "touch started; until [ -e go ]; do sleep 0.1; done; rm go started"


@pytest.fixture(params=["claude", "codex"])
async def phone(request):
    async with new_phone(CLIS["claude"], CLIS["codex"]) as phone:
        phone.cli = CLIS[request.param]
        phone.calc = phone.repository("calc", CALCULATOR)
        phone.repository("blog", {"index.md": "Hello\n"})
        try:
            await phone.set_up(phone.cli)
            offer = await phone.ask("/project", "project")
            assert sorted(offer.buttons) == ["blog", "calc"]
            await phone.press(offer, "calc", "calc")
            yield phone
        finally:
            print(phone.transcript())


def has_joined_a_turn(phone):
    """Whether the hub has passed a second message to a running agent, which the phone shows only later."""
    records = (stored.raw for stored in forward(phone.hub.workspace.chat_log("calc"), bookkeeping=True))
    return any(record.get("mark") == "started" and len(record["marked"]) == 2 for record in records)


async def test_plan_steer_review_undo_branch_merge_switch_projects_and_push(phone):
    calc = phone.calc
    phone.git(phone.home, "init", "-q", "--bare", "remote.git")
    phone.git(calc, "remote", "add", "origin", str(phone.home / "remote.git"))
    fix = "[[run: sed -i 's/a - b/a + b/' calc.py]]"

    await phone.ask(
        f"/plan {phone.cli.write(calc / 'early', 'x')}[[say: I would fix the sign.]]", "I would fix the sign."
    )
    plan = await phone.ask("[[say: I would fix the sign, and commit.]]", "and commit.")
    assert phone.git(calc, "status", "--porcelain") == ""
    phone.model.default_script = f"{fix}[[run: {HELD}]][[say: Fixed.]]"
    buzzes = len(phone.notifications)
    phone.tap(plan, "Approve")
    await until((calc / "started").exists, 60)
    steering = phone.type("wait: [[run: echo notes > NOTES]][[run: git add -A; git commit -qm Fix]][[say: Both done.]]")
    await until(lambda: has_joined_a_turn(phone))
    (calc / "go").touch()
    done = await phone.sees("Both done.")
    assert "2 files, +2 −1, 1 commit" in done.text
    assert phone.notifications[buzzes:] == [done]
    assert [each.text for each in phone.app.of_kind("reaction") if each.message_id == steering][-1] == "👌"

    await phone.press(done, "Diff", "+    return a + b")
    await phone.press(done, "Undo", "Undone")
    assert phone.git(calc, "log", "--format=%s") == "Begin"
    assert (calc / "calc.py").read_text() == CALCULATOR["calc.py"]
    await phone.ask("/redo", "Redone")
    assert phone.git(calc, "log", "--format=%s") == "Fix\nBegin"

    buzzes = len(phone.notifications)
    done = await phone.ask("/branch docs [[run: echo Adds. > README.md]][[say: Documented.]]", "Documented.")
    assert phone.notifications[buzzes:] == [done]
    assert not (calc / "README.md").exists()
    preview = await phone.ask("/merge", "README.md")
    await phone.press(preview, "Diff", "+Adds.")
    await phone.press(preview, "Merge", "Work goes on in the chat calc")
    assert (calc / "README.md").read_text() == "Adds.\n"

    await phone.press(await phone.ask("/project", "Which project?"), "blog", "~/code/blog")
    await phone.ask("[[run: cat index.md]]", "Hello")
    await phone.press(await phone.ask("/project", "Which project?"), "calc", "~/code/calc")
    request = await phone.ask(
        "[[run: clawmini-lite outside 'git push origin main']][[say: Pushed.]]", "outside the sandbox"
    )
    await phone.press(request, "Run it", "Pushed.")
    assert phone.git(phone.home / "remote.git", "rev-parse", "main") == phone.git(calc, "rev-parse", "HEAD")


async def test_twenty_steps_need_no_tap_and_a_new_host_one(phone):
    steps = "".join(f"[[run: echo {number} >> steps; git add -A; git commit -qm {number}]]" for number in range(20))
    buzzes = len(phone.notifications)
    done = await phone.ask(f"{steps}[[say: All twenty steps are done, and each has a commit.]]", "All twenty")
    assert phone.git(phone.calc, "rev-list", "--count", "HEAD") == "21"
    assert phone.notifications[buzzes:] == [done]

    async with site(PUBLIC, 80):
        fetch = "[[run: curl -s http://packages.example/]]"
        request = await phone.ask(fetch, "packages.example")
        done = await phone.press(request, "Always in this chat", "served")
        again = await phone.ask(fetch, "served")
    assert phone.notifications[buzzes + 1 :] == [request, done, again]


async def test_background_work_is_listed_and_its_end_is_reported(phone):
    command = f"{HELD}; echo $((3 * 4)) passed"
    script = call("Bash", {"command": command, "run_in_background": True})
    if phone.cli.name == "codex":
        script = call("exec_command", {"cmd": command, "yield_time_ms": 250})
    await phone.ask(f"{script}[[say: The tests are running.]]", "The tests are running.")
    await phone.ask("/tasks", "in the background")

    phone.model.default_script = "[[say: The tests passed.]]"
    (phone.calc / "go").touch()

    report = await phone.sees("The tests passed.")
    assert not report.silent
    if phone.cli.name == "codex":  # Claude Code is told where to read it
        assert phone.model.saw("12 passed")
    await phone.ask("/tasks", "nothing runs")


async def test_a_process_left_running_is_listed_and_can_be_stopped(phone):
    beat = "setsid sh -c 'while :; do date +%N > go; sleep 0.1; done' > /dev/null 2>&1 &"
    await phone.ask(f"[[run: {beat} sleep 0.5]][[say: Started.]]", "Started.")

    phone.type("/tasks")
    await until(lambda: "in the background" in phone.app.visible(OWNER)[-1])
    await phone.press(phone.app.of_kind("send")[-1], "Stop", "topped")

    await asyncio.sleep(0.5)
    last = (phone.calc / "go").read_text()
    await asyncio.sleep(0.5)
    assert (phone.calc / "go").read_text() == last


async def test_the_other_cli_carries_on_when_the_quota_runs_out(phone):
    await phone.ask("MSG-one", "seen=MSG-one")
    await phone.ask("/usage", "Context")
    phone.model.resets_at = int(time.time()) + 3600
    api = {"claude": "anthropic", "codex": "responses"}[phone.cli.name]
    phone.model.refusing[api] = "quota"

    parked = await phone.ask("MSG-two", "limit")
    shown = len(phone.app.of_kind("send"))
    refusals = sum(request.api == api for request in phone.model.requests)

    answer = await phone.press(parked, "Continue with", "seen=MSG-one,MSG-two")
    assert not answer.silent
    [notice] = [each for each in phone.app.of_kind("send")[shown:] if each != answer and "Stop" not in each.buttons]
    assert "carries on" in notice.text
    assert sum(request.api == api for request in phone.model.requests) == refusals


async def test_a_terminals_session_is_picked_up_and_a_question_answered(phone):
    argv = [phone.cli.name, {"claude": "-p", "codex": "exec"}[phone.cli.name], "MSG-desk"]
    await asyncio.to_thread(
        subprocess.run, argv, cwd=phone.calc, env=phone.hub.env, stdin=subprocess.DEVNULL, check=True
    )
    await phone.press(await phone.ask("/sessions", "in a terminal"), "1. ", "seen=MSG-desk")
    await phone.ask("MSG-phone", "seen=MSG-desk,MSG-phone")

    options = [{"label": label, "description": ""} for label in ("Tea", "Soup", "Cake")]
    asked = {"question": "Which?", "header": "Order", "options": options}
    if phone.cli.name == "codex":  # which has no multi-select
        await phone.ask(call("request_user_input", {"questions": [asked | {"id": "order"}]}), "Which?")
        phone.type("Tea, Cake")
    else:
        question = await phone.ask(call("AskUserQuestion", {"questions": [asked | {"multiSelect": True}]}), "Which?")
        for label in ("Tea", "Soup", "Cake", "Soup", "Done"):
            phone.tap(question, label)
    assert "Tea, Cake" in (await phone.sees("Tool said")).text


async def test_effort_skills_and_a_photo(phone):
    skill = phone.calc / {"claude": ".claude", "codex": ".agents"}[phone.cli.name] / "skills/tidy/SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_text("---\nname: tidy\ndescription: Tidies up\n---\n[[say: Tidied.]]\n")
    await phone.ask("/effort low", "low")
    await phone.ask("MSG-one", "seen=MSG-one")
    assert '"effort": "low"' in phone.model.requests[-1].text

    await phone.ask("/skills", "tidy")
    await phone.ask("/tidy", "Tidied.")

    phone.app.photo(OWNER, PICTURE, "[[say: A red dot.]]")
    await phone.sees("A red dot.")
    assert phone.model.requests[-1].has_picture
