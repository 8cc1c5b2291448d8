"""Claude Code enters plan mode by itself. Nothing changes until the owner approves."""

import json
import re

import pytest

from hub.drivers.contract import Decision
from tests.emulators.model import call
from tests.hub.drivers.rig import Owner

pytestmark = [pytest.mark.real_cli, pytest.mark.clis("claude")]
PLAN = "# Plan\n\n" + "1. A long step.\n" * 500
LEAVE = call("ExitPlanMode", {})


async def plan(rig, **settings):
    """Leaves it in plan mode, with a plan written. The user's own settings would let it do anything."""
    rig.directory /= "me"
    for folder in (rig.directory, rig.home / ".claude"):
        folder.mkdir()
    theirs = {"permissions": {"allow": ["Bash(touch:*)", "Write"]}, "plansDirectory": "plans", "disableAllHooks": True}
    (rig.home / ".claude/settings.json").write_text(json.dumps(theirs))
    await rig.open(**settings)
    await rig.turn(call("EnterPlanMode", {}))
    await rig.turn(rig.cli.write(re.search(r"\S+/plans/\S+\.md", rig.model.requests[-1].text)[0], PLAN))


def made(rig):
    return sorted(path.name for path in rig.directory.glob("*.txt"))


@pytest.mark.parametrize("approvals", ["never", "auto"])
async def test_nothing_changes_while_it_plans(rig, approvals):
    await plan(rig, approvals=approvals)
    owner = Owner(allow=True)
    rig.model.default_script = "[[run: touch c.txt]]"
    helper = call("Agent", {"description": "Do", "prompt": "Do it.", "run_in_background": False})
    await rig.turn(
        rig.cli.write(rig.directory / "a.txt", "a") + "[[run: touch b.txt]]" + rig.cli.log("x") + helper, owner=owner
    )
    assert made(rig) == []
    assert rig.api_calls == []
    assert owner.permissions == []


async def test_a_revised_plan_is_approved_and_carried_out_under_the_usual_limits(rig):
    await plan(rig)
    owner = Owner(verdicts=[Decision(False, "use sqlite"), Decision(True)])
    early = rig.cli.write(rig.directory / "early.txt", "a")
    late = rig.cli.write(rig.directory / "late.txt", "a")
    await rig.turn(LEAVE + early + LEAVE + late + "[[run: mkdir asked.txt]]", owner=owner)
    assert owner.plans == [PLAN, PLAN]
    assert rig.model.saw("use sqlite")
    assert made(rig) == ["late.txt"]
    assert [request.command for request in owner.permissions] == ["mkdir asked.txt"]


async def test_a_cancelled_plan_ends_the_turn_and_plan_mode(rig):
    await plan(rig)
    write = rig.cli.write(rig.directory / "a.txt", "a")
    result = await rig.turn(LEAVE + write, owner=Owner(verdicts=[Decision(False)]))
    assert result.failure is None
    assert result.text == "The plan was cancelled."
    assert made(rig) == []
    await rig.turn(write)
    assert made(rig) == ["a.txt"]
