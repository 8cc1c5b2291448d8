import subprocess

from tests import needs


def test_an_unknown_slash_goes_to_the_agent_and_a_known_one_does_not(hub):
    assert hub.start().send("/etc/hosts is odd")["content"] == "/etc/hosts is odd"
    assert hub.send("/compile")["content"] == "/compile"
    status = hub.send("/Status")["content"]
    assert "Agent: `default`" in status and "Today: 2 turns" in status
    assert "Nothing is waiting" in hub.send("/approve")["error"]


@needs.git
def test_diff_shows_changes_and_runs_nothing_from_the_repository(hub):
    def git(*args):
        subprocess.run(
            ["git", "-c", "user.name=a", "-c", "user.email=a@b", *args], cwd=hub.root, env=hub.env, check=True
        )

    assert "not a git repository" in hub.start().send("/diff")["error"]
    (hub.root / "file").write_text("old\n")
    for command in (["init", "-q"], ["add", "file"], ["commit", "-qm", "first"]):
        git(*command)
    assert "Nothing has changed" in hub.send("/diff")["content"]
    for key in ("diff.external", "core.fsmonitor"):
        git("config", key, "touch ran")
    (hub.root / "file").write_text("new\n")
    (hub.root / "added").touch()
    shown = hub.send("/diff")["content"]
    assert "-old\n+new" in shown and "?? added" in shown and not (hub.root / "ran").exists()


def test_the_startup_report_follows_its_setting(hub):
    hub.write("state/hub.json", {"version": "0.0.0", "running": False})
    assert "after an upgrade" in hub.start().wait_for(source="startup")["content"]
    hub.configure(startupReport="off")
    hub.kill()
    hub.start().send("hi")
    assert len(hub.records(source="startup")) == 1
