import json
import shlex

from tests import needs
from tests.harness import until

TERMS = 'echo "$ACCESS $APPROVALS $TURNS ${MODEL:-none}"'


def test_it_never_has_more_access_or_fewer_approvals_than_its_parent(team):
    team.cli_agent(access="read-only", model="big")
    team.cli_agent("free", approvals="never", access="full", maxTurns=30)
    assert team.run(team.spawn(TERMS)) == "read-only ask 10 big"
    assert team.run(team.spawn(TERMS, "-a", "free", "--access", "full", "--max-turns", "99")) == "read-only ask 30 big"
    assert team.run(team.spawn(TERMS, "--access", "search-only", "--model", "small")) == "search-only ask 10 small"
    assert team.run(team.spawn(team.spawn(TERMS, "-a", "free"), "--access", "search-only")).startswith("search-only")


def test_a_narrower_agent_cannot_borrow_an_earlier_sub_agent(hub, team):
    team.cli_agent()
    assert team.run(team.spawn(TERMS)).startswith("full")
    send = f"clawmini-lite subagents send {team.listing()[0]['id']} {shlex.quote(TERMS)}"
    assert team.run(send, agent="plan").startswith("read-only")


def test_a_result_wakes_the_agent_that_asked_under_its_limits(hub, team):
    team.cli_agent()
    team.run(team.spawn(team.gate("a"), "--async"), agent="plan")
    team.run("true", agent="build")
    team.release("a")
    [report] = team.reports(1)
    assert report["limits"]["access"] == "read-only" and hub.outcome(report["id"])["agentId"] == "plan"


@needs.sandbox
def test_the_sandbox_is_inherited_with_its_directory(hub, team):
    team.shell_agent("boxed", sandbox=True)
    team.shell_agent("free")
    team.run(team.spawn("touch here; touch ../free/there; true", "-a", "free"), agent="boxed")
    assert (hub.root / "boxed/here").exists() and not (hub.root / "free/there").exists()
    team.run(team.spawn("touch read-only; true", "--access", "read-only"))
    assert not (hub.root / "boxed/read-only").exists()


def test_a_cli_works_where_its_parent_does_and_a_shell_agent_at_home(hub, team):
    team.cli_agent("cli")
    team.shell_agent("script")
    assert team.run(team.spawn("pwd", "-a", "cli")) == str(hub.root)
    assert team.run(team.spawn("pwd", "-a", "script")) == str(hub.root / "script")


def test_another_chat_s_sub_agents_are_unknown(team):
    sub = team.run(team.spawn(team.gate("a"), "--async"))
    for command in (f"wait {sub}", f"tail {sub}", f"stop {sub}", f"send {sub} x", "tail default"):
        assert "You have no sub-agent" in team.refusal(f"clawmini-lite subagents {command}", chat="other")
    assert team.listing()[0]["status"] == "running"


def test_depth_is_bounded_and_waiting_parents_starve_nobody(hub, team):
    hub.configure(maxConcurrentRuns=1)
    three_deep = team.spawn(team.spawn(team.spawn("echo bottom")))
    assert team.run(three_deep) == "bottom"
    assert "3 deep at most" in team.refusal(team.spawn(three_deep))


def test_the_number_at_work_is_bounded_also_for_calls_side_by_side(hub, team):
    result = hub.send(f"for n in $(seq 12); do {team.spawn(team.gate('a'), '--async')} & done; wait")
    assert len(result["content"].split()) == 8 and result["stderr"].count("which is the limit") == 4


def test_an_agent_that_answers_each_result_with_a_spawn_comes_to_an_end(hub, team):
    hub.configure(subagents={"maxRuns": 3})
    team.shell_agent("helper")
    hub.agent(team.spawn("echo again", "--async", "-a", "helper"))
    hub.send("go")
    assert "3 sub-agent runs at most" in hub.wait_for(outcome="failed")["stderr"]
    assert len(list((hub.home / "chats").glob("sub-*"))) == 3
    assert hub.send("a new request")["outcome"] == "answered"


def test_its_approvals_reach_the_owner_labelled(hub, team):
    team.cli_agent()
    message = hub.post(team.spawn(": ask; echo allowed"))
    request = hub.wait_for(source="approval")
    assert request["content"].startswith("Sub-agent `sub-") and "waiting for the owner" in hub.send("/tasks")["content"]
    hub.send("/approve")
    assert hub.outcome(message)["content"] == "allowed\n"


def test_an_agent_that_must_ask_needs_approval_to_start_one_that_cannot(hub, team):
    team.cli_agent()
    team.shell_agent("script")
    for number, (answer, outcome) in enumerate((("/deny", "failed"), ("/approve", "answered"))):
        message = hub.post(team.spawn("touch ran", "-a", "script"))
        assert "touch ran" in until(lambda n=number: hub.records(source="approval")[n:])[0]["content"]
        assert not (hub.root / "script/ran").exists()
        hub.send(answer)
        assert hub.outcome(message)["outcome"] == outcome


def test_only_the_latest_hundred_are_kept(hub, team):
    hub.configure(subagents={"maxRuns": 100})
    team.run(team.spawn("true"))
    oldest = team.listing()[0]["id"]
    team.run(f"for n in 1 2 3 4; do (for m in $(seq 25); do {team.spawn('true')}; done) & done; wait")
    team.run(team.spawn("true"))
    until(lambda: not (hub.home / "chats" / oldest).exists())
    assert len(team.listing()) in (100, 101) and not (hub.home / "agents/default/sessions" / oldest).exists()


def test_it_cannot_add_jobs(hub, team):
    assert "sub-agent" in team.refusal(team.spawn("clawmini-lite jobs add a --at 5m -r x")).rpartition("lite:")[2]
    assert not any("jobs" in path.read_text() for path in hub.home.glob("chats/*/settings.json"))


@needs.sandbox
def test_a_sandboxed_agent_cannot_borrow_the_directory_of_another_s_sub_agent(hub, team):
    team.shell_agent("boxed", sandbox=True)
    team.shell_agent("free")
    team.run(team.spawn("true"), agent="free")
    send = f"clawmini-lite subagents send {team.listing()[0]['id']} 'touch planted'"
    refused = hub.send(send, agent="boxed")
    assert not (hub.root / "free/planted").exists() and "another folder" in refused["stderr"]
    team.run(send, agent="free")
    team.run(send, agent="default")  # it could spawn that shell agent there itself
    assert (hub.root / "free/planted").exists()


@needs.sandbox
def test_a_narrower_agent_cannot_change_another_s_memories_through_one(hub, team):
    team.cli_agent()
    team.cli_agent("boxed", sandbox=True)
    kept = json.loads(team.run(team.spawn("clawmini-lite memory add kept")))["id"]
    for agent, command in (("plan", f"forget {kept}"), ("boxed", "add planted")):
        script = team.spawn(f"clawmini-lite memory {command}", "-a", "default")
        assert "only read memories" in team.refusal(script, agent=agent)
    memories = json.loads(team.run("clawmini-lite memory list", agent="default"))
    assert [memory["text"] for memory in memories] == ["kept"]
