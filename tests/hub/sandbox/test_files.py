"""What a sandbox shows of the owner's files and variables, and that everyday work goes on in it."""

import json
import os

import pytest

from hub.drivers.confinement import confine_command
from hub.drivers.contract import Traits
from hub.processes.launcher import shell
from tests import needs
from tests.hub.sandbox.box import COMMIT, write

pytestmark = [needs.sandbox, needs.git]
SECRET = "made-up-secret"
CREDENTIALS = (
    ".ssh/id",
    ".aws/credentials",
    ".netrc",
    ".git-credentials",
    ".cargo/credentials.toml",
    ".codex/auth.json",
)
SEARCH = f"grep -Rls {SECRET} ~ . ../dotfiles; true"


async def test_toolchains_show_without_the_credentials_in_them(box):
    write(box.home, dict.fromkeys((*CREDENTIALS, ".local/share/notes", "project/notes", ".nvm/.env"), SECRET))
    write(box.home, dict.fromkeys((".npmrc", ".nvm/v1/etc/npmrc"), f"registry=http://a/\n//a/:_authToken={SECRET}\n"))
    programs = {".cargo/bin/cargo": ".rustup/data", ".nvm/v1/bin/nvmtool": ".nvm/v1/lib/node_modules/data"}
    programs |= {
        ".local/share/pipx/tool/bin/tool": ".local/share/pipx/tool/pyvenv.cfg",
        "project/bin/x": "project/bin/y",
    }
    for program, data in programs.items():
        write(box.home, {program: f"#!/bin/sh\ncat ~/{data}", data: "works "})
    box.host("mkdir ~/.local/bin; ln -s ~/.local/share/pipx/tool/bin/tool ~/.local/bin")
    folders = (".cargo/bin", ".nvm/v1/bin", ".local/bin", "project/bin", "")
    os.environ["PATH"] += "".join(f":{box.home / folder}" for folder in folders)
    assert await box.output("cargo; nvmtool; tool; x; cat ~/.npmrc") == "works " * 4 + "registry=http://a/\n"
    assert await box.output(SEARCH) == ""
    assert await box.output("bash -lc cargo") == "works "


@pytest.mark.parametrize("settings", [{"directory": "home"}, {"read": ["~"]}])
async def test_credentials_stay_hidden_when_the_home_folder_shows(box, settings):
    write(box.home, dict.fromkeys(CREDENTIALS, SECRET) | {".npmrc": f"_auth={SECRET}", "notes": "open"})
    settings = settings | ({"directory": box.home} if "directory" in settings else {})
    await box.sh("mv ~/.cargo ~/moved; mv ~/.netrc ~/renamed", **settings)
    assert await box.output(f"cat ~/notes; {SEARCH}", **settings) == "open"


async def test_a_link_that_the_agent_leaves_shows_nothing_at_its_next_start(box):
    write(box.home, {"Documents/plan": f"token = a\n{SECRET}"})
    os.environ["PATH"] += f":{box.root}/bin:{box.root}/tools-bin"
    options = {"traits": Traits(state=("~/.claude",)), "driver": "claude"}
    await box.output(
        "set -e; mkdir bin; ln -s ~/Documents/plan bin/a; ln -s ~/Documents tools-bin;"
        "ln -s ~/Documents/plan ~/.claude/a.sh;"
        "git init -q sub; ln -sf ~/Documents/plan sub/.git/config; ln -s ~/Documents docs",
        **options,
    )
    assert await box.output(SEARCH, **options) == ""


async def test_read_shows_a_folder_read_only(box):
    write(box.home, {"Documents/a": "text"})
    assert await box.output("cat ~/Documents/a", read=["~/Documents"]) == "text"
    assert await box.refuses("touch ~/Documents/b", read=["~/Documents"])


async def test_caches_are_kept_and_are_the_sandboxs_own(box):
    write(box.home, {".cache/owners": ""})
    await box.output("mkdir -p ~/.cache/pip ~/.npm/a ~/.config/b")
    assert await box.output("ls ~/.cache") == "pip\n"
    assert await box.output("ls ~/.cache", access="read-only") == ""
    assert os.listdir(box.home / ".cache") == ["owners"]


async def test_only_allowed_and_named_variables_pass(box):
    os.environ.update(GITHUB_TOKEN=SECRET, OPENAI_API_KEY=SECRET, LC_TIME="C")
    os.environ["PIP_INDEX_URL"] = f"https://me:{SECRET}@index.example/"
    output = await box.output("env; cat /proc/*/environ", env={"OWN": "$GITHUB_TOKEN"})
    assert SECRET not in output
    assert {"LC_TIME=C", "OWN=$GITHUB_TOKEN", "PIP_INDEX_URL=https://index.example/"} <= {*output.split()}
    ran = await box.launcher.run(confine_command(box.workspace, box.agent(), shell("env")), box.root)
    assert "LC_TIME=C" in ran.stdout.text
    assert SECRET not in ran.stdout.text


async def test_the_hubs_env_file_is_hidden_and_a_projects_is_not(box):
    write(box.root, {".env": "PORT=1"})
    assert await box.output("cat .env") == "PORT=1"
    write(box.root, {".env": f"CLAWMINI_TELEGRAM_TOKEN={SECRET}"})
    assert await box.output("cat .env") == ""


async def test_git_has_the_owners_identity_and_none_of_their_tokens(box):
    box.host(f"""
        mkdir ../dotfiles; ln -s ../dotfiles/git ~/.gitconfig; touch ../dotfiles/git
        git config --global user.name 'Ann "A" Ash'; git config --global user.email ann@example.org
        git config --global github.token {SECRET}; git config --global commit.gpgsign true
        git init -q; git remote add origin https://ann:{SECRET}@git.example/a
        git config http.extraheader 'Authorization: {SECRET}'
    """)
    output = await box.output(
        f"git commit -qm a --allow-empty; git log --format=%an; git remote get-url origin; {SEARCH}"
    )
    assert output == 'Ann "A" Ash\nhttps://git.example/a\n'
    assert SECRET in (box.root / ".git/config").read_text()


async def test_everyday_git_works_and_nothing_is_put_in_the_working_tree(box):
    box.host(f"""
        git config --global user.name a; git config --global user.email a@example.org
        git init -qb main ../origin; cd ../origin; {COMMIT} first; git checkout -qb topic
        mkdir .claude .husky; touch .pre-commit-config.yaml .mcp.json .claude/settings.json .husky/pre-commit
        git add -A; {COMMIT} second; git checkout -q main; git clone -q . ../clone
    """)
    clone = box.outside / "clone"
    steps = [
        *(
            "git checkout -q topic",
            "git checkout -q main",
            "git merge -q topic",
            "echo {} >> .mcp.json",
            "touch new",
            "git stash -uq",
        ),
        *("git stash pop -q", "git clean -fdq", "git reset -q --hard origin/main", "git clone -q . nested"),
        *("git -C nested remote add b ../b", "rm -rf nested", "git worktree add -q tree", "git worktree remove tree"),
        *("git gc -q", "ls -A"),
    ]
    ran = await box.sh(" && ".join(steps), directory=clone)
    assert ran.stderr.text == ""
    assert ran.stdout.text == ".git\n"


PROJECTS = {
    "claude": (".claude", {"projects/-other/a.jsonl": SECRET, "history.jsonl": SECRET, "file-history/a/b": SECRET}),
    "codex": (
        ".codex",
        {"sessions/2020/01/01/rollout-a.jsonl": json.dumps({"payload": {"cwd": "/other", "text": SECRET}})}
        | dict.fromkeys(("history.jsonl", "state_5.sqlite-wal", "memories/a.md", "log/codex-tui.log"), SECRET),
    ),
    "gemini": (".gemini", {"tmp/other/.project_root": "/other", "tmp/other/chats/a.json": SECRET}),
    "pi": (".pi", {"agent/sessions/--other--/a.jsonl": SECRET}),
}


@pytest.mark.parametrize("cli", PROJECTS)
async def test_other_projects_transcripts_are_hidden(box, cli):
    state, files = PROJECTS[cli]
    login = "gemini-credentials.json" if cli == "gemini" else "auth.json"
    write(box.home / state, files | {login: "mine"})
    write(box.home, {".claude.json": json.dumps({"projects": {"/other": {"lastPrompt": SECRET}}})})
    options = {"traits": Traits(state=(f"~/{state}",), resume=(cli,)), "driver": "acp" if cli == "gemini" else cli}
    assert await box.output(f"cat ~/{state}/{login}; {SEARCH}", **options) == "mine"


async def test_an_earlier_releases_placeholders_are_tidied_but_not_in_a_copys_original(box):
    original = box.outside / "original"
    write(original, {".clawmini/settings.json": "{}", "opencode.json": "{}\n"})
    write(box.root, {"opencode.json": "{}\n", ".claude.json": "put to use", "exclude": "mine\n/opencode.json\n"})
    (box.root / ".codex").mkdir()
    made = [
        [f"{path}", "{}\n"]
        for path in (original / "opencode.json", box.root / "opencode.json", box.root / ".claude.json")
    ]
    made += [[f"{box.root}/.codex", None], [f"{box.root}/exclude", "/opencode.json\n", True]]
    write(box.workspace.state, {"sandbox-stand-ins": "".join(json.dumps(one) + "\n" for one in made)})
    await box.output("true")
    assert sorted(os.listdir(box.root)) == [".claude.json", ".clawmini", "exclude"]
    assert (box.root / "exclude").read_text() == "mine\n"
    assert (original / "opencode.json").exists()
    assert not (box.workspace.state / "sandbox-stand-ins").exists()


async def test_an_agent_that_works_on_the_owners_dotfiles_sees_them_as_they_are(box):
    write(box.root, {"profile": "mine"})
    (box.home / ".profile").symlink_to(box.root / "profile")
    assert await box.output("cat profile") == "mine"


async def test_the_cache_is_there_if_the_owners_is_a_link(box):
    (box.outside / "big-disk").mkdir()
    (box.home / ".cache").symlink_to(box.outside / "big-disk")
    await box.output("touch ~/.cache/a")
    assert await box.output("ls ~/.cache") == "a\n"


async def test_a_folder_where_the_hub_finds_its_programs_is_read_only(box, monkeypatch):
    (box.root / ".venv/bin").mkdir(parents=True)
    monkeypatch.setenv("PATH", f"{box.root}/.venv/bin:/usr/bin:/bin")
    assert await box.refuses("touch .venv/bin/git")
    assert await box.refuses("mv .venv old")
    assert not await box.refuses("touch .venv/other")
