"""The arguments of `setup`, `doctor` and `service`. What they run is imported only when they do."""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from importlib.metadata import entry_points

from hub.workspace.paths import find, locate

NO_BOT = "none"


def setup(parser: ArgumentParser) -> None:
    """Choose an agent, connect a bot, and try them. Each question has a flag."""
    bots = sorted(entry_points(group="clawmini.pairing").names, reverse=True)
    parser.add_argument("-a", "--agent", metavar="CLI", help="the agent CLI to use, such as claude; or echo")
    parser.add_argument("-d", "--directory", help="the folder that the agent works in")
    parser.add_argument("--sandbox", action=BooleanOptionalAction, help="let the agent write only in its folder")
    parser.add_argument(
        "--unconfined", action="store_true", default=None, help="run a CLI that never asks, though there is no sandbox"
    )
    parser.add_argument("--timezone", "--tz", metavar="ZONE", help="such as Europe/Berlin")
    parser.add_argument("--bot", choices=[*bots, NO_BOT], help="the chat app to connect")
    parser.add_argument("--token", help="the bot's token; - reads it from stdin, which keeps it out of `ps`")
    parser.add_argument("--owner", metavar="USER_ID", help="let this user in, instead of finding out who you are")
    parser.add_argument("-y", "--yes", action="store_true", help="take the default for whatever no flag answers")
    parser.set_defaults(run=_setup, bots=bots)


def _setup(args: Namespace) -> int:
    from hub.setup import wizard

    return wizard.run(locate(args.workspace), args)


def doctor(parser: ArgumentParser) -> None:
    """Check the settings, agents, bots and service, and say how to fix them. Exits 1 on a fault."""
    parser.add_argument("--json", action="store_true")
    parser.set_defaults(run=_doctor)


def _doctor(args: Namespace) -> int:
    from hub.setup.doctor import run

    return run(find(args.workspace), args.json)


def service(parser: ArgumentParser) -> None:
    """Start the hub at login and after a crash, with systemd or launchd."""
    actions = parser.add_subparsers(required=True, metavar="ACTION")
    install = actions.add_parser("install", help="install and start it, with this shell's PATH and proxy")
    install.add_argument("--keep", action="append", default=[], metavar="VARIABLE", help="keep this variable too")
    install.set_defaults(run=_install)
    actions.add_parser("uninstall", help="stop it and remove it").set_defaults(run=_uninstall)


def _install(args: Namespace) -> None:
    from hub.setup.autostart import install

    install(find(args.workspace), args.keep)


def _uninstall(args: Namespace) -> None:
    from hub.setup.autostart import uninstall

    uninstall(locate(args.workspace))  # also once the workspace is gone
