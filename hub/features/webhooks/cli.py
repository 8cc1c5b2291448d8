"""`clawmini hooks`."""

import json
import sys
from argparse import ArgumentParser, Namespace
from typing import Any

from hub.api.terminal import client, find, say, write


def command(parser: ArgumentParser) -> None:
    """List, add and delete webhooks."""
    actions = parser.add_subparsers(required=True)
    listing = actions.add_parser("list", help="list the webhooks of all chats")
    listing.add_argument("--json", action="store_true")
    listing.set_defaults(run=_list)
    add = actions.add_parser("add", help="make a webhook, and print its address")
    add.add_argument("name")
    add.add_argument("-c", "--chat", help="default: the workspace's default chat")
    add.add_argument("-m", "--message", default="", help="wake the agent with this instruction, in place of notifying")
    add.add_argument("--secret", default="", help="require GitHub's signature with this secret; - reads it from stdin")
    add.set_defaults(run=_add)
    delete = actions.add_parser("delete", help="delete a webhook, which ends its address")
    delete.add_argument("name")
    delete.set_defaults(run=_delete)


def _ask(args: Namespace, action: str, **body: Any) -> dict[str, Any]:
    return client.call(find(args.workspace), "hooks", {"action": action} | body)


def _list(args: Namespace) -> None:
    hooks = _ask(args, "list")["hooks"]
    if args.json:
        print(json.dumps(hooks))
    elif not hooks:
        say("There are no webhooks.")
    for hook in () if args.json else hooks:
        effect = f"wakes the agent: {' '.join(hook['instruction'].split())}" if hook["instruction"] else "notifies"
        write(f"{hook['name']}  chat {hook['chatId']}  {'signed  ' * hook['signed']}{effect}", sys.stdout)


def _add(args: Namespace) -> None:
    secret = sys.stdin.read().strip() if args.secret == "-" else args.secret
    if args.secret and not secret:
        sys.exit("clawmini: the secret on standard input is empty.")
    print(_ask(args, "add", name=args.name, chat=args.chat, instruction=args.message, secret=secret)["url"])
    say("POST to this address. Whoever has it can write to that chat, and it is shown only now.")


def _delete(args: Namespace) -> None:
    _ask(args, "delete", name=args.name)
    say(f'Deleted the webhook "{args.name}".')
