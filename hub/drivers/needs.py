"""What each CLI needs in the sandbox: variables, hosts and files.

A host that is configured may be private, so it is taken only from what the agent can't write.
"""

import contextlib
import json
import re
import tomllib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from hub.drivers.contract import Setup
from hub.runtime.errors import ClawError
from hub.sandbox import placeholders
from hub.sandbox.bubblewrap import digest, running_main
from hub.sandbox.hosts import Host
from hub.sandbox.protected import real
from hub.workspace.files import Json, storing

_LONGEST_PROJECT_NAME = 200  # Claude Code gives a longer one a hash of its own
_URL_VARIABLE = re.compile(r"\w+_(BASE_URL|API_BASE|ENDPOINT)")
_URL_SETTING = re.compile(r"""(?i)(?:base_?url|api[_-]base)["']?\s*[:=]\s*["']?(https?://[^"'\s]+)""")
_GOOGLE_LOGIN = ("oauth2.googleapis.com", "www.googleapis.com", "cloudcode-pa.googleapis.com")
_VERTEX = ("oauth2.googleapis.com", "aiplatform.googleapis.com", "*-aiplatform.googleapis.com")
_BEDROCK = ("bedrock", "bedrock-runtime", "sts")
_GEMINI_LOGINS = ("gemini-credentials.json", "oauth_creds.json", "mcp-oauth-tokens.json", "a2a-oauth-tokens.json")
_GEMINI_READS = (
    *("skills", "tmp/bin", "installation_id", "google_accounts.json", "acknowledgments"),
    *("trustedFolders.json", "trusted_hooks.json", "policy_integrity.json", "mcp-server-enablement.json"),
)
_LOCAL_SERVERS = {"ollama": "localhost:11434", "lmstudio": "localhost:1234"}  # providers that Codex has built in


@dataclass(frozen=True)
class _Provider:
    keys: tuple[str, ...]
    hosts: tuple[str, ...]


_PROVIDERS = {
    "anthropic": _Provider(
        ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_OAUTH_TOKEN"),
        ("api.anthropic.com", "platform.claude.com", "console.anthropic.com", "claude.ai"),
    ),
    "openai": _Provider(("OPENAI_API_KEY",), ("api.openai.com", "auth.openai.com", "chatgpt.com")),
    "google": _Provider(
        ("GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"),
        ("generativelanguage.googleapis.com", *_GOOGLE_LOGIN),
    ),
    "openrouter": _Provider(("OPENROUTER_API_KEY",), ("openrouter.ai",)),
    "deepseek": _Provider(("DEEPSEEK_API_KEY",), ("api.deepseek.com",)),
    "groq": _Provider(("GROQ_API_KEY",), ("api.groq.com",)),
    "mistral": _Provider(("MISTRAL_API_KEY",), ("api.mistral.ai",)),
    "xai": _Provider(("XAI_API_KEY",), ("api.x.ai",)),
    "cerebras": _Provider(("CEREBRAS_API_KEY",), ("api.cerebras.ai",)),
    "zai": _Provider(("ZAI_API_KEY",), ("api.z.ai",)),
    "opencode": _Provider(("OPENCODE_API_KEY",), ("opencode.ai",)),
    "github-copilot": _Provider(("COPILOT_GITHUB_TOKEN",), ("*.githubcopilot.com",)),
}


@dataclass
class Needs:
    state_name: str = ""  # what its state folder is called, unless a variable moves it
    variables: list[str] = field(default_factory=list)  # patterns, for the hub's variables that it gets
    keys: list[str] = field(default_factory=list)  # names. It gets these even if the hub uses them too
    arguments: list[str] = field(default_factory=list)  # after its own
    hosts: list[str] = field(default_factory=list)  # the model's and the login's
    configured: list[Host] = field(default_factory=list)
    telemetry: list[str] = field(default_factory=list)
    readable: list[Path] = field(default_factory=list)
    hidden: list[Path] = field(default_factory=list)  # of its state: other projects', and what a terminal would run
    hidden_patterns: list[Path] = field(default_factory=list)  # for files that come and go
    own: list[Path] = field(default_factory=list)  # of its state: the sandbox keeps its own
    shared: list[Path] = field(default_factory=list)  # in one of those, but the real one: this project's sessions
    copies: dict[Path, str] = field(default_factory=dict)
    env: dict[str, str] = field(default_factory=dict)
    logins: list[Path] = field(default_factory=list)  # writable, though its state is hidden
    sessions: dict[Path, Path] = field(default_factory=dict)  # Codex's folder of them, with the one in its place
    exchange: list[str] = field(default_factory=list)  # passes this project's sessions in and out

    def add_provider(self, name: str) -> None:
        self.keys += _PROVIDERS[name].keys
        self.hosts += _PROVIDERS[name].hosts

    def add_urls(self, urls: Iterable[str]) -> None:
        for url in urls:
            with contextlib.suppress(ClawError):  # the CLI will say what is wrong with it
                self.configured.append(Host.parse(url))

    def add_url_variables(self, env: Mapping[str, object], *prefixes: str) -> None:
        names = [name for name in env if name.startswith(prefixes) and _URL_VARIABLE.fullmatch(name)]
        self.variables += names
        self.add_urls(str(env[name]) for name in names if "://" in str(env[name]))


@dataclass(frozen=True)
class _Context:
    setup: Setup
    state: Sequence[Path]
    env: Mapping[str, str]

    @property
    def home(self) -> Path:
        return Path(self.env.get("HOME") or Path.home())

    @property
    def directory(self) -> str:
        return str(real(self.setup.agent.directory))


def needs_of(setup: Setup, state: Sequence[Path], env: Mapping[str, str], *, is_cli: bool) -> Needs:
    """`state` is `Traits.state`, and `env` the hub's with the agent's. `is_cli` says that a shell agent runs a CLI.

    This creates the folders and files that a CLI can't do without.
    """
    needs = Needs()
    context = _Context(setup, state, env)
    driver = setup.agent.settings.driver
    name = setup.traits.resume[0] if driver == "acp" and setup.traits.resume else driver
    if name in _KNOWN and state:
        needs.state_name = f".{name}"
        _KNOWN[name](needs, context)
    elif driver != "shell" or is_cli:
        needs.variables += ["AIDER_*", "CLAURST_*", "GOOSE_*"]
        needs.readable += [context.home / ".aider.conf.yml"]
        _any_provider(needs, context, [])
    needs.keys = [key for key in needs.keys if not key.startswith(("CLAWMINI_", "CLAW_API_"))]
    return needs


def _claude(needs: Needs, context: _Context) -> None:
    state = context.state[0]
    settings = _json(state / "settings.json").get("env")
    env = {**context.env, **(settings if isinstance(settings, dict) else {})}
    needs.add_provider("anthropic")
    needs.add_url_variables(env, "ANTHROPIC_")
    needs.variables += ["ANTHROPIC_*", "CLAUDE_*", "DISABLE_*", "MAX_*_TOKENS", "MCP_*TIMEOUT", "BASH_*_MS"]
    needs.variables += ["API_TIMEOUT_MS"]
    needs.hosts += ["mcp-proxy.anthropic.com"]
    if env.get("CLAUDE_CODE_USE_BEDROCK"):
        needs.variables += ["AWS_*"]
        needs.hosts += [f"{name}.{env.get('AWS_REGION', 'us-east-1')}.amazonaws.com" for name in _BEDROCK]
    if env.get("CLAUDE_CODE_USE_VERTEX"):
        _vertex(needs, context)
    needs.telemetry += ["*.datadoghq.com", "*.sentry.io", "statsig.anthropic.com", "cdn.growthbook.io"]
    needs.telemetry += ["downloads.claude.ai"]

    needs.hidden += [state / "history.jsonl", *_made(state, "shell-snapshots", "session-env")]
    needs.hidden += [state / name for name in ("ide", "sessions", "backups", "debug", "paste-cache", "image-cache")]
    needs.hidden_patterns.append(state / "history.jsonl")
    needs.own += _made(state, "file-history", "todos", "tasks", "plans")
    project = re.sub(r"[^a-zA-Z0-9]", "-", context.directory)
    if len(project) <= _LONGEST_PROJECT_NAME and all(ord(letter) <= 0xFFFF for letter in context.directory):
        needs.own += _made(state, "projects")
        needs.shared.append(state / "projects" / project)
    account = (state if context.env.get("CLAUDE_CONFIG_DIR") else context.home) / ".claude.json"
    known = _json(account)
    if known:
        projects = known.get("projects", {})
        known["projects"] = {path: projects[path] for path in projects if Path(context.directory).is_relative_to(path)}
        known.pop("githubRepoPaths", None)
        needs.copies[account] = json.dumps(known)


def _codex(needs: Needs, context: _Context) -> None:
    state = context.state[0]
    config = _text(state / "config.toml")
    needs.add_provider("openai")
    needs.add_url_variables(context.env, "OPENAI_", "CODEX_")
    needs.variables += ["CODEX_*", "OPENAI_ORGANIZATION", "OPENAI_PROJECT", "RUST_LOG"]
    with contextlib.suppress(tomllib.TOMLDecodeError, AttributeError):
        settings = tomllib.loads(config)
        needs.add_urls(value for name, value in settings.items() if name.endswith("_base_url"))
        for provider in settings.get("model_providers", {}).values():
            needs.add_urls(filter(None, [provider.get("base_url")]))
            needs.keys += filter(None, [provider.get("env_key"), *provider.get("env_http_headers", {}).values()])
        needs.add_urls(filter(None, [_LOCAL_SERVERS.get(settings.get("model_provider", ""))]))
    needs.telemetry += ["ab.chatgpt.com", "*.sentry.io"]
    if "github.com" not in context.setup.agent.settings.hosts:  # it fetches its catalogue from there at every start
        needs.arguments += ["-c", "features.plugins=false"]

    store = _keep_sessions_apart(needs, context, "hub.sandbox.codex_sessions")
    needs.arguments += ["-c", f"sqlite_home={json.dumps(str(store / 'databases'), ensure_ascii=False)}"]
    needs.sessions[_made(state, "sessions")[0]] = _made(store, "sessions")[0]
    needs.own += _made(state, ".tmp", "memories")  # the first holds that catalogue
    # Its state as a whole must show, since it renews its login by replacing the file.
    needs.hidden += _made(state, "clawmini", "archived_sessions", "log", "shell_snapshots", "tmp")
    needs.hidden += [state / "sqlite", state / "generated_images", *state.glob("*.sqlite"), *state.glob("*.jsonl")]
    needs.hidden_patterns += [state / "*.sqlite*", state / "*.jsonl"]


def _gemini(needs: Needs, context: _Context) -> None:
    needs.add_provider("google")
    needs.add_url_variables(context.env, "GOOGLE_", "GEMINI_", "CODE_ASSIST_")
    needs.variables += ["GEMINI_*", "GOOGLE_CLOUD_*", "GOOGLE_GENAI_*"]
    if context.env.get("GOOGLE_GENAI_USE_VERTEXAI"):
        _vertex(needs, context)
    needs.telemetry += ["play.googleapis.com"]

    state = context.state[0]
    needs.hidden.append(state)
    needs.readable += [*(state / name for name in _GEMINI_READS), *state.glob("*.md")]  # GEMINI.md can import others
    needs.logins += [state / name for name in _GEMINI_LOGINS]
    marker = _gemini_project(state, context.directory) / ".project_root"
    with storing(marker):
        placeholders.make(str(marker), context.directory)
    needs.shared.append(marker.parent)
    needs.copies[marker] = context.directory  # or the agent could claim another project's conversations


def _gemini_project(state: Path, directory: str) -> Path:
    """The folder of a project's conversations. Gemini CLI looks in its list, and then for a marker in each folder."""
    for marker in state.glob("tmp/*/.project_root"):
        if _text(marker).strip() == directory:
            return marker.parent
    listed = str(_json(state / "projects.json").get("projects", {}).get(directory, ""))
    if re.fullmatch(r"[a-z0-9-]+", listed) and not (state / "tmp" / listed).exists():
        return state / "tmp" / listed
    return state / "tmp" / digest(directory)


def _opencode(needs: Needs, context: _Context) -> None:
    config = Path(context.env.get("XDG_CONFIG_HOME") or context.home / ".config", "opencode")
    with storing(config):
        placeholders.make(str(config / ".gitignore"), "node_modules\n")  # it stops if it can't create this
    files = [config / name for name in ("opencode.json", "opencode.jsonc", "config.json")]
    files += map(Path, filter(None, [context.env.get("OPENCODE_CONFIG")]))
    settings = [*map(_text, files), context.env.get("OPENCODE_CONFIG_CONTENT", "")]
    needs.readable += [config, *files]
    needs.variables += ["OPENCODE_*", "npm_config_offline"]
    needs.keys += re.findall(r"\{env:(\w+)\}", " ".join(settings))
    needs.hosts += ["models.dev", "opencode.ai", "*.opencode.ai"]
    _any_provider(needs, context, settings, context.state[0] / "auth.json")

    data = context.state[0]
    store = _keep_sessions_apart(needs, context, "hub.sandbox.opencode_sessions")
    needs.hidden += context.state
    needs.env["OPENCODE_DB"] = str(store / "databases/opencode.db")
    needs.logins += [data / "auth.json", data / "mcp-auth.json"]
    needs.own += [data / name for name in ("snapshot", "storage", "tool-output", "plans")]
    needs.readable += [folder / "model.json" for folder in context.state]


def _pi(needs: Needs, context: _Context) -> None:
    state = context.state[0] if context.env.get("PI_CODING_AGENT_DIR") else context.state[0] / "agent"
    models = _text(state / "models.json")
    needs.variables += ["PI_*"]
    needs.keys += re.findall(r'"apiKey"\s*:\s*"\$?\{?([A-Z][A-Z0-9_]*)\}?"', models)
    needs.telemetry += ["pi.dev"]
    _any_provider(needs, context, [models], state / "auth.json")
    needs.own += _made(state, "sessions")
    needs.shared.append(state / "sessions" / f"--{re.sub(r'[/:]', '-', context.directory[1:])}--")


def _keep_sessions_apart(needs: Needs, context: _Context, module: str) -> Path:
    """For a CLI that keeps all projects' conversations together. Returns the store of this folder's."""
    state = real(context.state[0])
    store = state / "clawmini" / digest(context.directory)
    needs.shared.append(store / "databases")
    resumed_id = context.setup.resumed_id or ""
    needs.exchange = [*running_main(module), str(state), str(store), context.directory, resumed_id]
    return store


def _any_provider(needs: Needs, context: _Context, settings: Sequence[str], logins: Path | None = None) -> None:
    """For a CLI that works with many: those that have a key or a login, and the URLs in its settings."""
    logged_in = list(_json(logins)) if logins else []
    for name, provider in _PROVIDERS.items():
        if any(map(context.env.get, provider.keys)) or any(login.startswith(name) for login in logged_in):
            needs.add_provider(name)
    needs.add_url_variables(context.env, *(f"{name.upper()}_" for name in (*_PROVIDERS, "gemini", "ollama")))
    needs.add_urls(url for text in settings for url in _URL_SETTING.findall(text))


def _vertex(needs: Needs, context: _Context) -> None:
    needs.variables += ["GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_CLOUD_*", "CLOUD_ML_REGION", "VERTEX_REGION_*"]
    needs.hosts += _VERTEX
    needs.readable += map(Path, filter(None, [context.env.get("GOOGLE_APPLICATION_CREDENTIALS")]))


def _made(state: Path, *names: str) -> list[Path]:
    folders = [state / name for name in names]
    for folder in folders:
        with storing(folder):
            placeholders.make(str(folder), None)
    return folders


def _text(path: Path) -> str:
    with contextlib.suppress(OSError):
        if path.is_file():
            return path.read_text(errors="replace")
    return ""


def _json(path: Path) -> Json:
    with contextlib.suppress(ValueError, TypeError):
        return dict(json.loads(_text(path)))
    return {}


_KNOWN: dict[str, Callable[[Needs, _Context], None]] = {
    "claude": _claude,
    "codex": _codex,
    "gemini": _gemini,
    "opencode": _opencode,
    "pi": _pi,
}
