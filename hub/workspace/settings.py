"""What the engine reads from the workspace's, a chat's and an agent's `settings.json`."""

from typing import Literal, Self

from pydantic import Field, model_validator

from hub.runtime.errors import ClawError
from hub.workspace.paths import DEFAULT, Workspace
from hub.workspace.schema import Env, Id, Model, Zone, load

FORMAT_VERSION = 2
Access = Literal["full", "read-only", "search-only"]
Approvals = Literal["ask", "auto", "never"]  # the strictest first


class Commands(Model):
    new: str | None = None
    append: str | None = None
    get_session_id: str | None = None
    get_message_content: str | None = None


class Fallback(Model):
    commands: Commands = Field(default_factory=Commands)
    env: Env = {}
    model: str | None = None
    agent: Id | None = None
    retries: int = Field(1, ge=0)
    delay_ms: float = Field(1000, ge=0)


class AgentSettings(Model):
    driver: str = "shell"
    program: list[str] = []  # the CLI and its first arguments, for any driver but `shell`
    commands: Commands = Field(default_factory=Commands)
    env: Env = {}
    directory: str | None = None
    fallbacks: list[Fallback] = []
    replay: bool = False
    timeout_ms: float | None = Field(None, gt=0)
    description: str = ""
    model: str | None = None
    prompt: str | None = None
    effort: str | None = None
    temperature: float | None = Field(None, ge=0)
    access: Access = "full"
    max_turns: int | None = Field(None, ge=1)
    color: str | None = None
    visible: bool = True
    approvals: Approvals = "ask"
    sandbox: bool = False
    wrapper: str | list[str] = []
    hosts: list[str] = []  # open to it in the sandbox. Only here can a private or loopback address be named
    cannot_ask: bool = False  # its shell commands run a CLI that acts without asking

    @property
    def runs_a_cli(self) -> bool:
        return self.driver != "shell" or self.cannot_ask


class ChatDefaults(Model):
    default_id: Id = DEFAULT
    default_agent: Id = DEFAULT  # of each chat that has not chosen one


class Settings(Model):
    format_version: int = 0  # 0 is the original clawmini's
    default_agent: AgentSettings = Field(default_factory=AgentSettings)
    chats: ChatDefaults = Field(default_factory=ChatDefaults)
    routers: list[str] = []
    project_roots: list[str] = []  # folders under which git repositories lie
    timezone: Zone | None = None
    locale: str | None = None
    max_concurrent_runs: int = Field(4, ge=1)
    max_idle_agents: int = Field(4, ge=0)
    idle_timeout_ms: float = Field(600_000, ge=0)
    approval_timeout_ms: float = Field(600_000, gt=0)
    daily_budget_usd: float | None = Field(None, ge=0)
    startup_report: Literal["always", "auto", "off"] = "auto"

    @model_validator(mode="after")
    def _can_be_honoured(self) -> Self:
        if self.format_version > FORMAT_VERSION:
            raise ValueError("a newer clawmini wrote this workspace; upgrade clawmini to open it")
        if (self.model_extra or {}).get("environments"):
            raise ValueError(
                '"environments" is not supported, and ignoring it would run agents unconfined. Give each agent '
                '"sandbox": true, or its container command as "wrapper", then remove "environments"'
            )
        return self


class ChatSettings(Model):
    default_agent: Id = DEFAULT
    sessions: dict[str, Id] = {}
    routers: list[str] | None = None
    agent_models: dict[str, str] = {}  # agent -> the model chosen for it in this chat
    directory: str | None = None  # where every agent of this chat works; without it, each in its own
    approvals: Approvals | None = None  # in place of its agents' own
    allowed_commands: list[str] = []  # how the commands begin that need no approval
    hosts: list[str] = []  # added to its agents' own
    parent: Id | None = None  # set in a sub-agent's chat, which is not listed and reports to its parent's owner


_last_good: dict[Workspace, Settings] = {}


def settings(workspace: Workspace) -> Settings:
    _last_good[workspace] = load(Settings, workspace.settings)
    return _last_good[workspace]


def last_good_settings(workspace: Workspace) -> Settings:
    """For work that is under way: a slip in the file stops new turns, but must not cost a running one its answer."""
    try:
        return settings(workspace)
    except ClawError:
        if workspace not in _last_good:
            raise
        return _last_good[workspace]


def chat_settings(workspace: Workspace, chat_id: str) -> ChatSettings:
    own = load(ChatSettings, workspace.chat_settings(chat_id))
    if "default_agent" in own.model_fields_set:
        return own
    usual = last_good_settings(workspace).chats.default_agent
    return own if usual == DEFAULT else own.model_copy(update={"default_agent": usual})
