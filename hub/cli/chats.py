"""`clawmini chats`."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from hub.control import client
from hub.control.terminal import say
from hub.workspace import chats as stored
from hub.workspace.paths import find
from hub.workspace.settings import chat_settings, settings


def chats(parser: ArgumentParser) -> None:
    """List, add and delete chats."""
    actions = parser.add_subparsers(required=True)
    listing = actions.add_parser("list", help="list the chats; * marks the default")
    listing.add_argument("--json", action="store_true")
    listing.set_defaults(run=_list)
    for name, run in (("add", _add), ("delete", _delete), ("set-default", _set_default)):
        action = actions.add_parser(name, help=run.__doc__)
        action.add_argument("id")
        action.set_defaults(run=run)
        if name == "add":
            action.add_argument("-d", "--directory", type=Path, help="the folder that its agents work in")


def _list(args: Namespace) -> None:
    workspace = find(args.workspace)
    ids = stored.ids(workspace)
    default = settings(workspace).chats.default_id
    lines = [f"{chat_id} *" if chat_id == default else chat_id for chat_id in ids]
    print(json.dumps(ids) if args.json else "\n".join(lines))


def _add(args: Namespace) -> None:
    """make a chat"""
    workspace = find(args.workspace)
    stored.add(workspace, args.id, directory=args.directory)
    directory = chat_settings(workspace, args.id).directory
    say(f'Added the chat "{args.id}".' + (f" It works in {workspace.root / directory}." if directory else ""))


def _delete(args: Namespace) -> None:
    """delete a chat with its history and jobs"""
    workspace = find(args.workspace)
    if client.is_running(workspace):
        client.call(workspace, "chats.delete", {"chat": args.id})
    else:
        stored.delete(workspace, args.id)
    say(f'Deleted the chat "{args.id}".')


def _set_default(args: Namespace) -> None:
    """choose the chat that commands use when none is named"""
    stored.set_default(find(args.workspace), args.id)
    say(f'The default chat is now "{args.id}".')
