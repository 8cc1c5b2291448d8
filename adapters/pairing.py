"""`clawmini pair`: connect a bot and make someone its owner, without anyone looking up a user id.

A platform joins in with a `clawmini.pairing` entry point, which takes a workspace and the command's flags as keywords,
and returns the id of the chat that the DM maps to. `adapters.pairing_steps` has what they share.
"""

import sys
from argparse import ArgumentParser, Namespace
from importlib.metadata import entry_points


def command(parser: ArgumentParser) -> None:
    """Connect a chat app's bot, and become its owner."""
    parser.add_argument("platform", choices=sorted(entry_points(group="clawmini.pairing").names))
    parser.add_argument("--token", help="the bot's token; - reads it from stdin, which keeps it out of `ps`")
    parser.add_argument("--owner", metavar="USER_ID", help="let this user in, instead of finding out who you are")
    parser.add_argument("-c", "--chat", help="the chat that the DM maps to; a second bot gets one of its own")
    parser.add_argument("-y", "--yes", action="store_true", help="accept the owner that Discord names")
    parser.set_defaults(run=_run)


def _run(args: Namespace) -> None:
    from hub.api import find

    workspace = find(args.workspace)
    pair = entry_points(group="clawmini.pairing")[args.platform].load()
    token = sys.stdin.readline() if args.token == "-" else args.token
    chat = pair(workspace, token=token, yes=args.yes, owner=args.owner, chat=args.chat)
    print(f'Paired: the DM is the chat "{chat}". If clawmini isn\'t running yet, start it with `clawmini up`.')
