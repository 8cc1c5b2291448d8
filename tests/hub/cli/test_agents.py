import json

from hub.workspace.agents import resolve


def listed(hub):
    return {agent["id"]: agent for agent in json.loads(hub.cli("agents", "list", "--json").stdout)}


def test_an_agent_overlays_the_default_and_the_choice_is_saved(hub):
    hub.agent('echo "$A $B $C ${PWD##*/}"', env={"A": "base", "B": "base"})
    hub.cli("agents", "add", "coder", "-e", "B=own", "C=x=y")
    assert hub.cli("messages", "send", "hi", "-a", "coder").stdout == "base own x=y coder\n"
    hub.cli("agents", "update", "coder", "-e", "B=newer", "-d", "deep/er")
    assert hub.send("hi")["content"] == "base newer x=y er\n"
    assert listed(hub)["coder"]["envKeys"] == ["B", "C"] and "newer" not in json.dumps(listed(hub))

    hub.cli("agents", "delete", "coder")
    assert (hub.root / "deep/er").is_dir()
    assert 'no agent "coder"' in hub.send("hi")["error"]


def test_mistakes_are_refused(hub):
    hub.cli("agents", "add", "coder")
    for command in ("add coder", "add ../up", "update nobody -e A=b", "delete nobody", "add x -t nothing"):
        assert hub.cli("agents", *command.split(), code=1).stderr.startswith("clawmini: ")
    hub.cli("agents", "add", "x", "-e", "novalue", code=2)
    hub.cli("messages", "send", "hi", "-a", "nobody", code=1)
    assert hub.records() == [] and "x" not in listed(hub)


def test_a_template_is_copied_and_its_settings_become_the_agents(hub):
    hub.write("templates/mine/settings.json", {"directory": "/elsewhere", "env": {"A": "template", "B": "template"}})
    hub.write("templates/mine/docs/.hidden", "x")
    assert "ignored" in hub.cli("agents", "add", "one", "-t", "mine", "-e", "B=flag").stderr
    assert resolve(hub.workspace, "one").settings.env == {"A": "template", "B": "flag"}
    assert [path.name for path in (hub.root / "one").rglob("*")] == ["docs", ".hidden"]
    hub.cli("agents", "add", "two", "-t", "default")
    assert (hub.root / "two/AGENTS.md").is_file()


def test_a_failed_add_leaves_nothing_half_made(hub):
    hub.write("templates/invalid/settings.json", {"env": "no"})
    hub.write("templates/dangling/file", "x")
    (hub.home / "templates/dangling/link").symlink_to("nowhere")
    (hub.root / "busy").mkdir()
    (hub.root / "busy/mine").touch()
    before = set(hub.root.rglob("*"))
    for flags in ("-t invalid", "-t dangling -d a/b", "-t default -d busy"):
        hub.cli("agents", "add", "new", *flags.split(), code=1)
    assert set(hub.root.rglob("*")) - {hub.home / "agents"} == before


def test_the_first_real_agent_takes_over_from_the_echo_and_can_work_in_a_full_folder(hub):
    hub.cli("agents", "add", "me", "-t", "claude", "-d", ".")
    hub.cli("agents", "add", "another", "-t", "codex")
    assert "Agent: `me`" in hub.start().send("/status", chat="new")["content"]
    plan = listed(hub)["plan"]["effective"]
    assert (plan["driver"], plan["access"], plan["maxTurns"]) == ("claude", "read-only", 20)


def test_a_markdown_file_is_an_agent_and_the_chat_can_switch_to_it(hub):
    hub.write("agents/poet.md", "\ufeff---\r\ndescription: Rhymes\r\n---\r\nAnswer in verse.\r\n")
    hub.agent("true", "secret", visible=False)
    buttons = {button["label"]: button["command"] for button in hub.start().send("/agent")["buttons"]}
    assert list(buttons) == ["default", "poet", "build", "plan", "explore"]
    assert "Rhymes" in hub.send(buttons["poet"])["content"]
    assert hub.send("hi")["content"] == "Answer in verse.\n\nhi"


def test_changing_one_variable_of_a_markdown_agent_keeps_its_others(hub):
    hub.write("agents/poet.md", "---\nenv: {LANG: de, TZ: UTC}\n---\nAnswer in verse.\n")
    hub.cli("agents", "update", "poet", "-e", "LANG=fr")
    assert resolve(hub.workspace, "poet").settings.env == {"LANG": "fr", "TZ": "UTC"}


def test_the_default_agent_can_be_a_markdown_file(hub):
    hub.write("agents/default.md", "Answer in verse.\n")
    assert resolve(hub.workspace, "default").settings.prompt == "Answer in verse."


def test_a_tilde_that_names_no_user_is_part_of_the_folders_name(hub):
    hub.write("agents/coder/settings.json", {"directory": "~no-such-user/app"})
    assert resolve(hub.workspace, "coder").directory == hub.root / "~no-such-user/app"


def test_the_built_in_agents_use_a_cli_that_runs_as_a_shell_command(hub):
    hub.write("agents/mine/settings.json", {"commands": {"new": "mycli"}, "cannotAsk": True})
    assert resolve(hub.workspace, "build").settings.commands.new == "mycli"
