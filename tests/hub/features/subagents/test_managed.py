import pytest

from tests.harness import until

TERMS = 'echo "$CLAW_AGENT_ID ${MODEL:-none} $TURNS"'


@pytest.fixture
def managed(hub, team):
    team.cli_agent(env={"COST": "1", "CLI": "claude"})
    team.cli_agent("worker", env={"COST": "2", "CLI": "codex"})
    return lambda words: team.run(f"/managed {words}")


def test_each_role_has_its_model_and_turn_limit(team, managed):
    managed(
        "configure manager.model=big manager.maxTurns=40 executor.agent=worker executor.model=small executor.maxturns=5"
    )
    assert team.run(TERMS) == "default none None"
    assert "is on" in managed("enable")
    assert team.run(TERMS) == "default big 40"
    assert "You are a manager" in team.run('echo "$CLAW_INSTRUCTIONS"')
    assert team.run(team.spawn(TERMS, "--max-turns", "50")) == "worker small 5"
    assert "owner has chosen" in team.refusal(team.spawn(TERMS, "--model", "big"))
    assert team.run(TERMS, chat="other") == "default none None"
    managed("disable")
    assert team.run(team.spawn(TERMS)) == "default none 10"


def test_a_preset_finds_the_agents_that_run_its_clis(hub, team, managed):
    assert "/managed preset claude-codex" in [button["command"] for button in hub.send("/managed presets")["buttons"]]
    assert "agents add gemini -t gemini" in team.refusal("/managed preset claude-gemini")
    assert "/agent" in team.refusal("/managed preset codex-claude")
    managed("preset claude-codex")
    assert team.run(f"{TERMS}; {team.spawn(TERMS)}") == "default opus None\nworker none 10"


def test_executors_at_once_are_limited_by_the_workspace_s_settings_too(hub, team, managed):
    hub.configure(managed={"enabled": True, "maxExecutors": 1})
    team.run(team.spawn(team.gate("a"), "--async"))
    assert "which is the limit" in team.refusal(team.spawn("true"))


def test_one_pool_stops_both_roles_also_after_a_restart(hub, team, managed):
    managed("preset claude-codex")
    assert "no cost" not in managed("budget $4")
    assert "$4.00 is used up ($4.00 spent)" in team.refusal("; ".join([team.spawn("true")] * 3))
    until(lambda: hub.read("chats/default/managed-spent.json") == {"manager": 1, "executor": 4})
    hub.kill()
    hub.start()
    assert "($5.00 spent)" in team.refusal("true")
    managed("budget 1")
    assert team.run("echo again") == "again"


def test_a_split_budget_stops_each_role_by_itself(team, managed):
    managed("preset claude-codex")
    managed("budget 5 60%")
    team.run(team.spawn("true"))
    assert "The executors' budget of $2.00" in team.refusal(team.spawn("true"))
    assert team.run("echo still here") == "still here"
    assert "The manager's budget of $3.00" in team.refusal("true")
    managed("budget off")
    team.run(team.spawn("true"))


def test_a_cli_that_reports_no_cost_is_named(hub, team):
    assert "`default` reports no cost" in team.run("/managed budget 5")
    hub.configure("chats/other/settings.json", managed={"enabled": True, "budgetUsd": 1})
    team.run("true", chat="other")
    assert "reports no cost" in hub.wait_for("other", source="hub")["content"]


@pytest.mark.parametrize(
    "words", ["budget lots", "budget -1", "budget nan", "budget 5 100", "configure x=1", "configure maxExecutors=0"]
)
def test_a_bad_value_changes_nothing(hub, team, words):
    assert team.refusal(f"/managed {words}")
    assert "managed" not in hub.read("chats/default/settings.json")
