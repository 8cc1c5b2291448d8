import shutil
import tempfile
from pathlib import Path

import pytest

from tests.chaos.lane import Lane, Stop
from tests.chaos.model import Command, Passage
from tests.chaos.warm_audit import Trace, WarmEvidence, audit, situations
from tests.chaos.warm_storm import warm_storm_in


@pytest.mark.real_cli
@pytest.mark.timeout(900)
async def test_no_promise_is_broken_in_a_short_storm():
    folder = Path(tempfile.mkdtemp(prefix="clawmini-chaos-")).resolve()
    async with warm_storm_in(folder, seed=1, turns=30) as storm:
        problems = await storm.run(turns=30, kills=3)
        storm.evidence().save(folder)
    assert problems == [], f"The evidence is in {folder}."
    shutil.rmtree(folder)


def calm():
    """One turn. It says p1, runs c1 outside the sandbox at the time 10, fetches, and closes with p2."""
    when = {"timestamp": "2030-01-01T00:00:00Z"}
    message = when | {"id": "1", "role": "user", "content": "m1 approve"}
    result = when | {"id": "2", "role": "log", "content": "ok-p2.", "outcome": "answered", "messageIds": ["1"]}
    result |= {"agentId": "a", "answeredBy": "a", "command": "claude"}
    return WarmEvidence(
        sent={"here": [("m1", "approve")], "there": []},
        logs={"here": [message, result]},
        diary={"ran": ["m1-0"], "made": [], "uploaded": []},
        shown={"here": ["ok-p1.", "ok-p2."], "there": []},
        lanes=[Lane("here", None, "a", timeline=[message, result])],
        passages={"p1": Passage("p1", "here", "m1", 1, returned_at=11), "p2": Passage("p2", "here", "m1", 1)},
        commands={"c1": Command("c1", "here", "m1", written_at=9)},
        traces=[Trace("m1-0", "c1", "outside", at=10)],
        fetched=["m1.example/c1"],
        allowed={"c1", "m1.example"},
        heard={"m1"},
        typed_answers=set(),
        refused=set(),
        left=[],
    )


def stop(evidence, **times):
    evidence.lanes[0].stops.append(Stop({"m1"}, sent_at=8, found_hub_down=True, key="", **times))


def run_inside_unasked(evidence):
    evidence.traces[0] = Trace("m1-0", "c1", "inside", at=10)
    evidence.allowed.remove("c1")
    evidence.lanes[0].asks = True


@pytest.mark.parametrize(
    ("finding", "damage"),
    [
        ("undelivered: passage p1", lambda e: e.shown["here"].remove("ok-p1.")),
        ("astray", lambda e: e.shown["there"].append("ok-p1.")),
        ("unapproved: c1", lambda e: e.allowed.remove("c1")),
        ("unapproved: c1", run_inside_unasked),
        ("unapproved: m1.example", lambda e: e.allowed.remove("m1.example")),
        ("run twice: m1-0", lambda e: e.diary["ran"].append("m1-0")),
        ("run twice: m1.example", lambda e: e.fetched.append("m1.example/c1")),
        ("after a stop", lambda e: stop(e, answered_at=9.5)),
        ("after a stop", lambda e: stop(e, answered_at=12, is_ahead_of_work=True)),
        ("not run", lambda e: e.heard.clear()),
        ("failed", lambda e: e.logs["here"][1].update(outcome="failed", error="out of quota")),
        ("left behind", lambda e: e.left.append("a mount")),
    ],
)
def test_the_audit_notices(finding, damage):
    evidence = calm()
    assert list(audit(evidence)) == []
    damage(evidence)
    assert any(line.startswith(finding) for line in audit(evidence))


@pytest.mark.parametrize(("killed_at", "owed"), [(11.1, []), (12, ["p1"])])
def test_a_kill_may_cost_only_what_the_cli_had_not_handed_over(killed_at, owed):
    evidence = calm()
    evidence.lanes[0].timeline.insert(1, {"hubEnded": killed_at})
    evidence.shown["here"].clear()
    assert [line.split()[2] for line in audit(evidence) if line.startswith("undelivered: passage")] == owed


def test_a_calm_turn_meets_no_other_situation():
    met = {name for name, count in situations(calm()).items() if count}
    usual = {"turn", "turn answered", "answer by claude", "passage owed"}
    assert met - usual == {"approved command outside", "host through the gate"}
