"""The hub's public API: all that a plug-in may import. Each submodule adds one feature's part."""

from hub.chatlog import reader
from hub.chatlog.reader import Stored
from hub.chatlog.records import Record, has_failed, is_result, listed, quoted, shown, timestamp, written_at
from hub.control import client
from hub.engine.chat import Chat
from hub.engine.command_table import Command, Invocation, Reply
from hub.engine.command_table import split as split_command
from hub.engine.hooks import Call, Provision, Run, Stage
from hub.engine.hub import Hub
from hub.engine.messages import Button, File, Incoming
from hub.engine.turn import Turn
from hub.features.commands.reports import overview
from hub.runtime.errors import ClawError, Conflict, Forbidden, Invalid, NotFound, OverLimit, StorageError, Unauthorized
from hub.runtime.secrets import protect, redact
from hub.runtime.signals import Signal
from hub.runtime.sizes import TEXT_LIMIT
from hub.runtime.supervisor import Health, cancel, explain
from hub.runtime.timing import at_most
from hub.workspace import chats, dates
from hub.workspace.agent_edits import add_agent, delete_agent, describe_agent, describe_agents, update_agent
from hub.workspace.agents import agent_ids, resolve, stored_ids
from hub.workspace.files import Json, editing, read_json, stamp, storing, sync, write_bytes, write_json
from hub.workspace.limits import Limits
from hub.workspace.paths import Workspace, check_id, find, is_id
from hub.workspace.schema import Id, Model, load, parse
from hub.workspace.settings import chat_settings, settings
from hub.workspace.templates import template_names

__all__ = [
    "TEXT_LIMIT", "Button", "Call", "Chat", "ClawError", "Command", "Conflict", "File", "Forbidden", "Health", "Hub",
    "Id", "Incoming", "Invalid", "Invocation", "Json", "Limits", "Model", "NotFound", "OverLimit", "Provision",
    "Record", "Reply", "Run", "Signal", "Stage", "StorageError", "Stored", "Turn", "Unauthorized", "Workspace",
    "add_agent", "agent_ids", "at_most", "cancel", "chat_settings", "chats", "check_id", "client", "dates",
    "delete_agent", "describe_agent", "describe_agents", "editing", "explain", "find", "has_failed", "is_id",
    "is_result", "listed", "load", "overview", "parse", "protect", "quoted", "read_json", "reader", "redact",
    "resolve", "settings", "shown", "split_command", "stamp", "stored_ids", "storing", "sync", "template_names",
    "timestamp", "update_agent", "write_bytes", "write_json", "written_at",
]  # fmt: skip
