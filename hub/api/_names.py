"""The names that `hub.api` offers."""

from hub.api.chat import ActingTurn, Chat
from hub.api.commands import OWN_WORDS, Command, Invocation, Reply
from hub.api.hooks import ControlCall, Stage
from hub.api.hub import Hub
from hub.api.summary import overview
from hub.api.values import (
    Answer,
    Choice,
    Draft,
    OpenRequest,
    Pending,
    Phase,
    Plan,
    Provision,
    Request,
    RequestKind,
    Settled,
    State,
    TurnView,
)
from hub.chatlog import history, reader, transcripts
from hub.chatlog.display import NO_REPLY, SPEAK, folded, shown, unfolded
from hub.chatlog.history import PastTurn
from hub.chatlog.paging import paged
from hub.chatlog.reader import Stored
from hub.chatlog.records import (
    Button,
    Closed,
    Edit,
    File,
    Message,
    Notice,
    Output,
    Record,
    Result,
    Selected,
    Started,
    Usage,
)
from hub.control import client
from hub.drivers.confinement import is_sandboxed, require_enforceable
from hub.drivers.contract import Permission
from hub.drivers.registry import keeps_conversation, traits_of
from hub.git.running import Git
from hub.git.worktrees import Worktree, Worktrees, branch_of
from hub.processes.capture import Capture
from hub.processes.launcher import Finished, Launcher, shell
from hub.runtime.errors import ClawError, Conflict, Forbidden, Invalid, NotFound, OverLimit, StorageError, Unauthorized
from hub.runtime.secrets import protect, redact
from hub.runtime.signals import Signal
from hub.runtime.sizes import TEXT_LIMIT
from hub.runtime.supervisor import Health, Supervisor
from hub.runtime.tasks import cancel, explain
from hub.runtime.text import (
    counted,
    fenced,
    page_of,
    paragraphs,
    quoted,
    revealed,
    spelt_out,
    split_command,
    spoken_length,
)
from hub.runtime.timing import at_most, time_limit, timestamp
from hub.workspace import chats, copies, dates
from hub.workspace.agent_edits import add_agent, delete_agent, describe_agent, describe_agents, update_agent
from hub.workspace.agents import Agent, agent_ids, resolve, stored_ids
from hub.workspace.files import (
    Json,
    Stamp,
    editing,
    read_bytes,
    read_front_matter,
    read_json,
    read_text,
    stamp,
    storing,
    sync,
    write_bytes,
    write_json,
)
from hub.workspace.limits import Limits
from hub.workspace.parsing import parse_json
from hub.workspace.paths import Workspace, check_id, find, is_id
from hub.workspace.schema import Env, Id, Model, Zone, load, parse
from hub.workspace.sessions import current_session, read_session
from hub.workspace.settings import AgentSettings, chat_settings, last_good_settings, settings
from hub.workspace.templates import template_names

__all__ = [
    "NO_REPLY", "OWN_WORDS", "SPEAK", "TEXT_LIMIT", "ActingTurn", "Agent", "AgentSettings", "Answer", "Button",
    "Capture", "Chat", "Choice", "ClawError", "Closed", "Command", "Conflict", "ControlCall", "Draft", "Edit", "Env",
    "File", "Finished", "Forbidden", "Git", "Health", "Hub", "Id", "Invalid", "Invocation", "Json", "Launcher",
    "Limits", "Message", "Model", "NotFound", "Notice", "OpenRequest", "Output", "OverLimit", "PastTurn", "Pending",
    "Permission", "Phase", "Plan", "Provision", "Record", "Reply", "Request", "RequestKind", "Result", "Selected",
    "Settled", "Signal", "Stage", "Stamp", "Started", "State", "StorageError", "Stored", "Supervisor", "TurnView",
    "Unauthorized", "Usage", "Workspace", "Worktree", "Worktrees", "Zone", "add_agent", "agent_ids", "at_most",
    "branch_of", "cancel", "chat_settings", "chats", "check_id", "client", "copies", "counted", "current_session",
    "dates", "delete_agent", "describe_agent", "describe_agents", "editing", "explain", "fenced", "find", "folded",
    "history", "is_id", "is_sandboxed", "keeps_conversation", "last_good_settings", "load", "overview", "page_of",
    "paged", "paragraphs", "parse", "parse_json", "protect", "quoted", "read_bytes", "read_front_matter", "read_json",
    "read_session", "read_text", "reader", "redact", "require_enforceable", "resolve", "revealed", "settings", "shell",
    "shown", "spelt_out", "split_command", "spoken_length", "stamp", "stored_ids", "storing", "sync", "template_names",
    "time_limit", "timestamp", "traits_of", "transcripts", "unfolded", "update_agent", "write_bytes", "write_json",
]  # fmt: skip
