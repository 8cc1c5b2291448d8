"""The flags of `setup`: one for each question."""

from argparse import ArgumentParser, BooleanOptionalAction
from importlib.metadata import entry_points

NONE = "none"


def add_flags(parser: ArgumentParser) -> None:
    bots = sorted(entry_points(group="clawmini.pairing").names, reverse=True)
    parser.add_argument("-a", "--agent", metavar="CLI", help="the agent CLI to use, such as claude; or echo")
    parser.add_argument("-d", "--directory", help="the folder that the agent works in")
    parser.add_argument("--sandbox", action=BooleanOptionalAction, help="let the agent write only in its folder")
    parser.add_argument(
        "--unconfined", action="store_true", default=None, help="run a CLI that never asks, though there is no sandbox"
    )
    parser.add_argument("--fallback", metavar="CLI", help="a second CLI that carries on when the first can't; or none")
    parser.add_argument(
        "--project-roots", metavar="DIRS", help="folders with git repositories, comma-separated; or none"
    )
    parser.add_argument("--timezone", "--tz", metavar="ZONE", help="such as Europe/Berlin")
    parser.add_argument("--bot", choices=[*bots, NONE], help="the chat app to connect")
    parser.add_argument("--token", help="the bot's token; - reads it from stdin, which keeps it out of `ps`")
    parser.add_argument("--owner", metavar="USER_ID", help="let this user in, instead of finding out who you are")
    parser.add_argument("--voice", action=BooleanOptionalAction, help="install a transcriber for voice notes")
    parser.add_argument("-y", "--yes", action="store_true", help="take the default for whatever no flag answers")
    parser.set_defaults(bots=bots)
