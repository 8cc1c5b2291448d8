"""`doctor`'s check that each agent's CLI is logged in, by its own status command or its settings. No model is called.

Where the answer is not certain, as for a CLI in a wrapper or an older one with no such command, nothing is said.
"""

import asyncio
import contextlib
import os
import re
import tomllib
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from pathlib import Path

from hub.api.checks import Finding
from hub.drivers.registry import traits_of
from hub.runtime.errors import ClawError
from hub.setup.probes import probe
from hub.setup.units import LOGIN_VARIABLE, installed
from hub.workspace.agents import resolve, stored_ids
from hub.workspace.files import read_json, read_text
from hub.workspace.paths import DEFAULT, Workspace

Env = Mapping[str, str]
GEMINI_KEY = (
    "Gemini CLI no longer takes personal Google logins. Get a key at https://aistudio.google.com/apikey, put "
    "GEMINI_API_KEY=… in ~/.gemini/.env, and if you were logged in, choose the key with /auth in `gemini`."
)


async def logins(workspace: Workspace) -> AsyncIterator[Finding]:
    shared = _hub_environment(workspace)
    users: dict[tuple[str, Path, frozenset[tuple[str, str]]], list[str]] = {}
    for agent_id in dict.fromkeys((DEFAULT, *stored_ids(workspace))):
        with contextlib.suppress(ClawError):  # the check of the agents reports it
            agent = resolve(workspace, agent_id)
            program = traits_of(agent).program
            if Path(program).name in _CHECKS and not agent.settings.wrapper:
                env = shared | agent.settings.env
                users.setdefault((program, agent.directory, frozenset(env.items())), []).append(agent_id)
    checks = [_check(program, directory, dict(env), ids) for (program, directory, env), ids in users.items()]
    for finding in await asyncio.gather(*checks):
        if finding:
            yield finding


def _hub_environment(workspace: Workspace) -> dict[str, str]:
    """What differs from this shell's: a service has only the keys that it was told to keep."""
    unit = installed(workspace)
    if not unit:
        return {}
    return dict.fromkeys(filter(LOGIN_VARIABLE.fullmatch, os.environ), "") | unit.environment()


async def _check(program: str, directory: Path, env: Env, agent_ids: list[str]) -> Finding | None:
    subject = f"login of {', '.join(agent_ids)}"
    try:
        return await _CHECKS[Path(program).name](subject, program, directory, env)
    except (ClawError, tomllib.TOMLDecodeError):  # a missing program is the agents' check's to report
        return None


async def _output(program: str, arguments: str, env: Env) -> str:
    """It runs outside the agent's folder, where the agent may have written settings for it."""
    done = await probe([program, *arguments.split()], env=env)
    return done.stdout.text + done.stderr.text


def _variable(env: Env, name: str) -> str:
    return env.get(name, os.environ.get(name, ""))


def _home(env: Env) -> Path:
    return Path(_variable(env, "HOME") or Path.home())


def _logged_out(subject: str, program: str, fix: str) -> Finding:
    return Finding(subject, f"`{Path(program).name}` is not logged in. {fix}", fault=True)


async def _claude(subject: str, program: str, directory: Path, env: Env) -> Finding | None:
    if re.search(r'"loggedIn":\s*false', await _output(program, "auth status", env)):
        return _logged_out(subject, program, "Run `claude auth login`.")
    return None


async def _codex(subject: str, program: str, directory: Path, env: Env) -> Finding | None:
    file = Path(_variable(env, "CODEX_HOME") or _home(env) / ".codex") / "config.toml"
    config = tomllib.loads(read_text(file)) if file.exists() else {}
    if config.get("model_provider", "openai") != "openai" or "profile" in config:  # it may need no login
        return None
    if "Not logged in" in await _output(program, "login status", env):
        return _logged_out(subject, program, "Run `codex login`.")
    return None


async def _pi(subject: str, program: str, directory: Path, env: Env) -> Finding | None:
    if "No models available" in await _output(program, "--list-models", env):
        return _logged_out(subject, program, "Run `pi`, and enter /login.")
    return None


async def _opencode(subject: str, program: str, directory: Path, env: Env) -> Finding | None:
    listed = await _output(program, "auth list", env)
    if re.search(r"\b0 credentials", listed) and "environment variable" not in listed:
        text = "`opencode` has no login, so it has only the models that need none. `opencode auth login` adds one."
        return Finding(subject, text)
    return None


async def _gemini(subject: str, program: str, directory: Path, env: Env) -> Finding | None:
    """It has no status command."""
    home = Path(_variable(env, "GEMINI_CLI_HOME") or _home(env))
    files = [folder / name for folder in (directory, *directory.parents, home) for name in (".gemini/.env", ".env")]
    assigned = "\n".join(read_text(file) for file in files if file.is_file())

    def has(name: str) -> bool:
        return bool(_variable(env, name) or re.search(rf"(?m)^\s*(export\s+)?{name}\s*=\s*\S", assigned))

    method = read_json(home / ".gemini/settings.json").get("security", {}).get("auth", {}).get("selectedType")
    if method == "oauth-personal" and not (has("GOOGLE_CLOUD_PROJECT") or has("GOOGLE_CLOUD_PROJECT_ID")):
        return Finding(subject, GEMINI_KEY, fault=True)  # an organisation's login names its project
    if not method and not (has("GEMINI_API_KEY") or has("GOOGLE_GEMINI_BASE_URL")):
        return Finding(subject, f"`gemini` has no key. {GEMINI_KEY}", fault=True)
    return None


_CHECKS: dict[str, Callable[[str, str, Path, Env], Awaitable[Finding | None]]] = {
    "claude": _claude,
    "codex": _codex,
    "pi": _pi,
    "opencode": _opencode,
    "gemini": _gemini,
}
