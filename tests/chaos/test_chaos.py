import copy
import sys

import pytest

from tests.chaos.audit import ANSWER, REPEAT, audit
from tests.chaos.evidence import Evidence
from tests.chaos.shell_storm import shell_storm_in


@pytest.mark.skipif(sys.platform != "linux", reason="the full disk is made with prlimit")
@pytest.mark.timeout(600)
async def test_no_promise_is_broken_in_a_short_storm(tmp_path):
    async with shell_storm_in(tmp_path, seed=1) as storm:
        assert await storm.run(messages=200, kills=5) == []
        shown = " ".join(text for texts in storm.evidence().shown.values() for text in texts)
        assert {name[0] for name in ANSWER.findall(shown)} >= set("mjfu")  # messages, jobs, files in and files out
        assert any(name[0] == "s" for name in storm.evidence().diary["made"])


def turn(name):
    message = {"id": name, "role": "user", "content": f"{name} plain"}
    return [message, {"role": "log", "outcome": "answered", "messageIds": [name], "content": f"ok-{name}."}]


CALM = Evidence(
    sent={"app": [("m1", "plain"), ("m2", "plain")]},
    logs={"app": turn("m1") + turn("m2")},
    diary={"ran": ["m1", "m2"], "made": [], "uploaded": []},
    shown={"app": ["ok-m1.", f"{REPEAT} ok-m1.", "ok-m2."]},
)


@pytest.mark.parametrize(
    ("finding", "damage"),
    [
        ("lost", lambda e: e.sent["app"].append(("m3", "plain"))),
        ("lost", lambda e: e.diary["made"].append("j1")),
        ("lost", lambda e: e.diary["made"].append("s1")),
        ("let in", lambda e: e.logs["app"].extend(turn("m9"))),
        ("stored twice", lambda e: e.logs["app"].append(turn("m2")[0])),
        ("outcome", lambda e: e.logs["app"].pop()),
        ("run twice", lambda e: e.diary["ran"].append("m2")),
        ("not run", lambda e: e.diary["ran"].pop()),
        ("order", lambda e: e.diary["ran"].reverse()),
        ("order", lambda e: e.shown["app"].insert(0, e.shown["app"].pop())),
        ("unmarked repeat", lambda e: e.shown["app"].append("ok-m2.")),
        ("undelivered", lambda e: e.shown["app"].pop()),
        ("unreported", lambda e: e.logs.update(child=turn("s1"))),
        ("untold", lambda e: e.logs["app"][-1].update(outcome="interrupted")),
        ("attachment", lambda e: e.sent["app"].insert(0, ("m1", "attach"))),
    ],
)
def test_the_audit_notices(finding, damage):
    evidence = copy.deepcopy(CALM)
    assert list(audit(evidence)) == []
    damage(evidence)
    assert any(line.startswith(finding) for line in audit(evidence))
