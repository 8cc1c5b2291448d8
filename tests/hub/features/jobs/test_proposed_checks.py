"""A check that an agent proposes."""

from tests.harness import until
from tests.hub.features.jobs.test_agents_jobs import CHAT, OBEY

PROPOSAL = """clawmini-lite jobs add watch --every 1h -r Look. --check 'echo "box=$BOX in ${PWD##*/}"'"""


def propose(hub, label):
    hub.agent(OBEY, "boxed", wrapper="env BOX=yes")
    message = hub.start().post(PROPOSAL, agent="boxed")
    [request] = until(lambda: [record for record in hub.records() if record.get("request")])
    assert 'echo "box=$BOX in ${PWD##*/}"' in request["content"]
    hub.send(next(button["command"] for button in request["buttons"] if button["label"] == label))
    return hub.outcome(message)["content"]


def test_it_is_approved_once_and_runs_under_the_limits_that_the_agent_had(hub):
    propose(hub, "Allow")
    hub.agent(OBEY, "boxed")

    for count in (1, 2):
        hub.send("/jobs run watch")
        until(lambda count=count: len(hub.records(content="Look.\n\n```\nbox=yes in boxed\n```")) == count)

    assert len([record for record in hub.records() if record.get("request")]) == 1


def test_a_refused_one_adds_no_job(hub):
    assert "did not allow the check" in propose(hub, "No")
    assert not hub.read(CHAT).get("jobs")
