"""The arguments of `setup`, `doctor` and `service`. What they run is imported only when they do."""

from argparse import ArgumentParser, Namespace

from hub.setup.flags import add_flags
from hub.workspace.paths import find, locate


def setup(parser: ArgumentParser) -> None:
    """Choose an agent, connect a bot, and try them. Each question has a flag."""
    add_flags(parser)
    parser.set_defaults(run=_setup)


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
