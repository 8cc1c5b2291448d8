"""What an agent may schedule, asked for through `clawmini-lite`."""

import json

import pytest

from tests.harness import until

CHAT = "chats/default/settings.json"
OBEY = 'eval "$(tail -n 1 "$CLAW_MESSAGE_FILE")" 2>&1; true'


@pytest.fixture
def lite(hub):
    hub.agent(OBEY)
    hub.start()
    return lambda words, **options: hub.send(f"clawmini-lite jobs {words}", **options)["content"]


def test_its_job_runs_as_that_agent_under_the_limits_of_the_run_that_made_it(hub, lite):
    hub.agent(OBEY, "boxed", wrapper="env BOX=yes")
    lite("""add a --at 1d -m 'echo "$CLAW_AGENT_ID in a box: $BOX"'""", agent="boxed")
    hub.agent(OBEY, "boxed")
    hub.send("/agent default")
    hub.send("/jobs run a")
    hub.wait_for(content="boxed in a box: yes\n")
    assert hub.read(CHAT)["jobs"][0]["madeByAgent"]["limits"]["approvals"] == "ask"


def test_it_sees_no_secret_of_the_owners_jobs_and_changes_only_its_own(hub, lite):
    hub.agent(OBEY, "other")
    hub.cli(
        "jobs", "add", "owners", "--every", "1d", "-m", "x", "-a", "default", "-e", "K=hunter2", "--check", "hunter3"
    )
    lite("add others --every 1d -r x", agent="other")
    lite("add mine --every 1d -r x", agent="default")
    listing = lite("list")
    assert len(json.loads(listing)) == 3
    assert "hunter" not in listing
    for name in ("owners", "others"):
        assert "not yours" in lite(f"delete {name}")
        assert "not yours" in lite(f"add {name} --every 1h -r y")
    lite("delete mine")
    assert [job["id"] for job in hub.read(CHAT)["jobs"]] == ["owners", "others"]


def test_it_can_set_no_variable_agent_or_limit(hub, lite):
    (hub.root / "post.py").write_text("""
import http.client, json, os
for key, value in {"env": {"A": "b"}, "agentId": "plan", "madeByAgent": {"limits": {}}}.items():
    api = http.client.HTTPConnection(os.environ["CLAW_API_URL"].split("/")[2])
    job = {"id": "a", "schedule": {"every": "1d"}, "message": "x", key: value}
    api.request("POST", "/jobs/add", json.dumps(job), {"Authorization": "Bearer " + os.environ["CLAW_API_TOKEN"]})
    answer = api.getresponse()
    print(answer.status, key in answer.read().decode())
""")
    assert hub.send("python post.py")["content"] == "400 True\n" * 3
    assert not hub.read(CHAT).get("jobs")


def test_how_often_and_how_many(hub, lite):
    for schedule in ("--every 299s", "--cron '* * * * *'", "--cron '0,1 9 1 1 *'", "--cron '*/30 0 9 * * *'"):
        assert "every 5 minutes at most" in lite(f"add a {schedule} -r x")
    assert "at most" not in lite("add a --cron '*/5 * * * *' -r x")
    (first,) = hub.read(CHAT)["jobs"]
    hub.configure(CHAT, jobs=[first | {"id": f"j{n}"} for n in range(49)])
    assert "at most" not in lite("add last --every 5m -r x")
    assert "50 jobs" in lite("add more --every 1d -r x")
    assert "at most" not in lite("add last --every 1d -r replaced")


def test_a_chain_of_jobs_that_make_jobs_ends_and_the_owner_is_told(hub, lite):
    (hub.root / "again").write_text("clawmini-lite jobs add again --at 1s -m '. ./again'")
    hub.send(". ./again")
    assert "5 times in a row" in hub.wait_for(source="job")["content"]
    until(lambda: hub.read(CHAT)["jobs"] == [])
    assert [r["extra"]["job"]["chain"] for r in hub.records(role="user") if "extra" in r] == [1, 2, 3, 4, 5]
    assert "in a row" not in lite("add fresh --at 1d -r x")
