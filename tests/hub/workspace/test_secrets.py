"""No secret stays in a file that git takes, and each still reaches what it is for."""

import json
import stat
import subprocess

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from hub.api.endpoints import EndpointError
from hub.features.memory.embeddings import Embeddings
from hub.features.models.settings import model_settings
from hub.runtime.errors import ClawError, StorageError
from hub.workspace import secret_store
from hub.workspace.agent_edits import add_agent, delete_agent, update_agent
from hub.workspace.agents import resolve
from hub.workspace.migrations import migrate
from hub.workspace.schema import parse
from hub.workspace.secret_values import is_secret, own_key_names
from tests.emulators.proxy import proxy_to
from tests.harness import until

KEY = "hush-0123456789-made-up"


def git(hub, *args):
    argv = ["git", "-c", "user.name=a", "-c", "user.email=a@example.com", *args]
    return subprocess.run(argv, cwd=hub.root, env=hub.env, check=True, capture_output=True, text=True).stdout


def taken_by_git(hub):
    git(hub, "init", "-q")
    git(hub, "add", "-A")
    return git(hub, "diff", "--cached")


def env_of(hub, name):
    return resolve(hub.workspace, name).settings.env


def test_a_key_from_the_command_line_is_private_and_reaches_the_agent(hub):
    hub.agent('echo "$API_KEY $OTHER"')
    hub.write(".gitignore", "chats/")  # the owner's own
    hub.cli("agents", "add", "k", "-e", f"API_KEY={KEY}")
    hub.cli("agents", "update", "k", "-e", "OTHER=hush-2")

    assert "hush" not in taken_by_git(hub)
    assert stat.S_IMODE(hub.workspace.secrets.stat().st_mode) == 0o600
    assert hub.start().send("hi", agent="k")["content"] == f"{KEY} hush-2\n"


def test_the_migration_moves_every_kind_and_can_be_repeated(hub):
    providers = {"openrouter": {"apiKey": "hush-1"}}
    hub.configure(formatVersion=1, models={"providers": providers}, embeddings={"apiKey": "hush-2"})
    hub.agent("true", env={"A": "hush-3", "COLUMNS": 80}, fallbacks=[{"env": {"A": "hush-4"}}])
    hub.write("templates/mine/settings.json", {"env": {"A": "hush-5"}})
    hub.write("agents/poet.md", "\ufeff---\r\nenv:\r\n  B: hush-6  # mine\r\n  C: |\r\n    hush-7\r\n---\r\nRhyme.\r\n")
    hub.write("agents/poet.md~", "hush-6")
    outdated = "# An agent's `env` is in its settings.json: if it holds a key, add that file.\n"
    hub.write(".gitignore", f"{outdated}/state/\n")
    before = resolve(hub.workspace, "poet")

    migrate(hub.workspace)
    moved = hub.read("secrets.json")
    migrate(hub.workspace)

    assert "hush" not in taken_by_git(hub)
    assert hub.read("secrets.json") == moved
    assert resolve(hub.workspace, "poet") == before
    assert "# mine" in (hub.home / "agents/poet.md").read_text()
    assert hub.read("settings.json")["defaultAgent"]["env"]["COLUMNS"] == 80
    assert model_settings(hub.workspace).providers["openrouter"].key() == "hush-1"
    assert (hub.home / ".gitignore").read_text().startswith("/state/\n")
    add_agent(hub.workspace, "new", {}, "mine")
    assert env_of(hub, "new")["A"] == "hush-5"


def test_a_move_that_is_cut_off_loses_nothing(hub, monkeypatch):
    def fail(*args):
        raise StorageError("The disk is full.")

    hub.agent("true", "k", env={"A": KEY})
    with monkeypatch.context() as patch:
        patch.setattr(secret_store, "_replace", fail)
        migrate(hub.workspace)
    assert env_of(hub, "k") == {"A": KEY}

    migrate(hub.workspace)
    assert list(hub.read("secrets.json").values()) == [KEY]


def test_a_save_during_the_move_wins(hub, monkeypatch):
    hub.agent("true", "k", env={"A": "old"})
    monkeypatch.setattr(secret_store, "ignore_secrets", lambda _: hub.agent("true", "k", env={"A": "new"}))

    migrate(hub.workspace)

    assert env_of(hub, "k") == {"A": "new"}


def test_a_running_hub_moves_a_typed_key_which_can_be_changed_and_removed(hub):
    hub.start()
    for value in ("hush-1", "hush-2"):
        hub.agent('echo "[$A]"', env={"A": value})
        until(lambda: "hush" not in hub.workspace.settings.read_text())
        assert hub.send("hi")["content"] == f"[{value}]\n"

    hub.agent('echo "[$A]"')
    assert hub.send("hi")["content"] == "[]\n"


@pytest.mark.parametrize("where", ["staged", "history"])
def test_the_owner_is_told_once_if_git_has_a_key(hub, where):
    hub.agent("true", "k", env={"OLD": "hush-1"})
    taken_by_git(hub)
    if where == "history":
        git(hub, "commit", "-qm", "settings")
        git(hub, "rm", "-rq", "--cached", ".")
        git(hub, "commit", "-qm", "untrack")
    hub.agent("true", "k", env={"OLD": "hush-1", "NEW": "true-ish"})
    hub.start()

    told = hub.wait_for(source="hub")["content"]
    assert "`k.OLD`" in told
    assert "NEW" not in told
    assert "hush" not in told

    until(lambda: hub.read("state/secrets-checked.json"))
    hub.stop()
    hub.start().agent("true", "j", env={"A": "hush-3"})
    until(lambda: len(hub.read("state/secrets-checked.json")["entries"]) == 3)
    assert len(hub.records(source="hub")) == 1


def test_a_secret_goes_with_its_last_reference(hub):
    add_agent(hub.workspace, "one", {"env": {"A": "hush-1", "B": "hush-2"}})
    update_agent(hub.workspace, "one", {"env": {"B": None}})
    hub.write("agents/copy/settings.json", hub.read("agents/one/settings.json"))
    delete_agent(hub.workspace, "one")
    assert list(hub.read("secrets.json").values()) == ["hush-1"]

    delete_agent(hub.workspace, "copy")
    assert hub.read("secrets.json") == {}


def test_env_can_name_a_variable_and_a_reference_to_nothing_is_an_error(hub):
    hub.env["CLAWMINI_MINE"] = "given"
    hub.agent('echo "$A"', env={"A": "${env:CLAWMINI_MINE}"})
    hub.agent("echo ran", "unset", env={"A": "${env:NOT_SET}"})
    hub.agent("echo ran", "cloned", env={"A": "${secret:gone}"})
    hub.start()

    assert hub.send("hi")["content"] == "given\n"
    assert "NOT_SET" in hub.send("hi", agent="unset")["error"]
    assert "secrets.json lacks" in hub.send("hi", agent="cloned")["error"]
    assert "secrets.json lacks" in hub.cli("doctor", code=1).stdout


def test_a_broken_secrets_file_is_never_overwritten_and_stops_only_what_needs_it(hub):
    hub.write("secrets.json", '{"a": "hush",}')
    hub.agent("true", "k", env={"A": "${secret:a}"})

    assert "trailing comma" in hub.cli("agents", "add", "new", "-e", "B=x", code=1).stderr
    assert hub.workspace.secrets.read_text() == '{"a": "hush",}'
    assert env_of(hub, "default") == {}
    with pytest.raises(ClawError, match="trailing comma"):
        env_of(hub, "k")


def test_the_hubs_own_key_is_named_and_redacted_and_a_router_still_has_it(hub):
    hub.env["VOICE_KEY"] = KEY
    router = """printf '{"message": "%s"}' ${#VOICE_KEY}"""
    hub.configure(voice={"transcription": {"engine": "openai", "apiKeyEnv": "VOICE_KEY"}}, routers=[router])
    hub.agent('echo "$CLAW_CLI_MESSAGE $A"', env={"A": "${env:VOICE_KEY}"})

    assert own_key_names(hub.workspace) == {"VOICE_KEY"}
    assert hub.start().send("hi")["content"] == f"{len(KEY)} [redacted]\n"
    assert KEY not in json.dumps(hub.records())


@pytest.mark.parametrize("sandbox", [False, True])
def test_the_hubs_own_key_reaches_no_agent_that_does_not_ask_for_it(hub, sandbox):
    hub.env["LC_VOICE_KEY"] = KEY  # a name that the sandbox would let through
    hub.configure(voice={"transcription": {"engine": "openai", "apiKeyEnv": "LC_VOICE_KEY"}})
    hub.agent('echo "${#LC_VOICE_KEY}"', sandbox=sandbox)

    assert hub.start().send("hi")["content"] == "0\n"


@pytest.mark.parametrize(
    "setting",
    [
        "X=word",
        "PIN=1234",
        "DB_PASSWORD=true",
        "ACCOUNT=12345678",
        "WEBHOOK_PATH=/a",
        "HTTPS_PROXY=http://a:b@localhost",
    ],
)
def test_what_could_be_a_secret_is_one(setting):
    assert is_secret(*setting.split("="))


@pytest.mark.parametrize(
    "setting", ["API_KEY=", "MAX_TOKENS=8000", "PATH=/bin", "MODEL=a/b", "OPENAI_BASE_URL=http://localhost:11434/v1"]
)
def test_an_ordinary_variable_is_none(setting):
    assert not is_secret(*setting.split("="))


async def test_an_endpoint_goes_through_a_socks_proxy_or_names_it_as_the_cause(monkeypatch):
    async def embed(request):
        return web.json_response({"data": [{"embedding": [1]}]})

    for scheme in ("http", "https", "all", "no"):
        monkeypatch.delenv(f"{scheme}_proxy", raising=False)
        monkeypatch.delenv(f"{scheme.upper()}_PROXY", raising=False)
    app = web.Application()
    app.router.add_post("/embeddings", embed)
    service = parse(Embeddings, {"baseUrl": "http://127.0.0.1:9", "model": "m"})
    async with TestServer(app) as server, proxy_to(str(server.make_url(""))) as proxy:
        monkeypatch.setenv("ALL_PROXY", f"socks://{proxy}")
        assert await service.embed(["a"]) == [[1]]

        monkeypatch.setenv("ALL_PROXY", f"socks4://{proxy}")
        with pytest.raises(EndpointError, match="not an HTTP or SOCKS5"):
            await service.embed(["a"])
