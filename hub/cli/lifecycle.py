"""Making a workspace, and starting, watching and stopping its hub."""

import json
import os
import sys
from argparse import ArgumentParser, Namespace

from hub.control import client
from hub.control.terminal import invocation, say
from hub.runtime.errors import Conflict
from hub.workspace.paths import Workspace, find, locate


def init(parser: ArgumentParser) -> None:
    """Make a workspace here, with an agent that echoes."""
    parser.set_defaults(run=_init)


def _init(args: Namespace) -> None:
    from hub.workspace import creation

    workspace = locate(args.workspace or os.environ.get("CLAWMINI_WORKSPACE") or ".")
    try:
        creation.init(workspace)
    except Conflict as already:
        say(str(already))
    else:
        say(f"Made a workspace in {workspace.root}.\n{_next_steps(workspace)}")


def _next_steps(workspace: Workspace) -> str:
    steps = {"Talk to it": "chat"}
    if not any(workspace.adapters.glob("*/config.json")):
        steps |= {"Choose an agent": "setup", "Add a bot": "pair telegram"}
    return "\n".join(f"  {what + ':':<18}{invocation(workspace)} {how}" for what, how in steps.items())


def serve(parser: ArgumentParser) -> None:
    """Run the hub in the foreground."""
    parser.add_argument("--init", action="store_true", help="make the workspace if need be, and turn the web page on")
    parser.add_argument("--quiet", action="store_true", help="log only to the file that `clawmini logs` shows")
    parser.set_defaults(run=_serve)


def _serve(args: Namespace) -> None:
    from hub.workspace.files import editing

    workspace = locate(args.workspace)
    if not workspace.home.is_dir():
        _create(workspace, args.init)
    workspace = find(str(workspace.root))
    if args.init:
        with editing(workspace.settings) as file:
            file.setdefault("web", True)
    greet = args.init or sys.stderr.isatty()
    if greet:
        say(_next_steps(workspace))
    from hub.server import loading

    loading.begin()
    from hub.server.main import serve

    serve(workspace, echo=not args.quiet, greet=greet)


def _create(workspace: Workspace, anyway: bool) -> None:
    from hub.setup.wizard import offer
    from hub.workspace import creation

    if sys.stdin.isatty() and sys.stderr.isatty() and offer(workspace) and client.is_running(workspace):
        client.stop(workspace)  # set-up's test turn started one in the background
    if anyway and not workspace.settings.exists():
        creation.init(workspace)


def up(parser: ArgumentParser) -> None:
    """Start the hub in the background."""
    parser.set_defaults(run=_up)


def _up(args: Namespace) -> None:
    workspace = find(args.workspace)
    state = "already running" if client.is_running(workspace) else "running"
    say(f"The hub is {state}, as process {client.call(workspace, 'status')['pid']}.")


def down(parser: ArgumentParser) -> None:
    """Stop the hub. A running turn gets 5 seconds to finish."""
    parser.set_defaults(run=_down)


def _down(args: Namespace) -> None:
    workspace = find(args.workspace)
    if client.is_running(workspace):
        client.stop(workspace)
        say("The hub has stopped.")
    else:
        say("The hub is not running.")


def restart(parser: ArgumentParser) -> None:
    """Stop the hub and start it again, wherever it runs. It then has the code that is installed now."""
    parser.set_defaults(run=_restart)


def _restart(args: Namespace) -> None:
    from hub.workspace.settings import settings

    workspace = find(args.workspace)
    settings(workspace)  # with a broken file it would not come back
    if client.is_running(workspace):
        client.restart(workspace)
    say(f"The hub is running, in version {client.call(workspace, 'status')['version']}.")


def status(parser: ArgumentParser) -> None:
    """Show the hub's connections and runs. Exits 1 if it is not running."""
    parser.add_argument("--json", action="store_true")
    parser.set_defaults(run=_status)


def _status(args: Namespace) -> int:
    workspace = find(args.workspace)
    if not client.is_running(workspace):
        print(json.dumps({"running": False}) if args.json else "The hub is not running. `clawmini up` starts it.")
        return 1
    facts = client.call(workspace, "status")
    lines = [f"clawmini {facts['version']} is running in {facts['workspace']}, as process {facts['pid']}."]
    for link in facts["connections"]:
        state = link["problem"] or ("ok" if link["lastSuccess"] else "starting")
        lines.append(f"{link['name']}: {state} (last success: {link['lastSuccess'] or 'none'})")
    lines += [f"chat {run['chatId']}: running for {run['seconds']} s" for run in facts["runs"]]
    lines += [f"chat {chat_id}: {count} waiting" for chat_id, count in facts["waiting"].items()]
    print(json.dumps(facts) if args.json else "\n".join(lines))
    return 0


def logs(parser: ArgumentParser) -> None:
    """Show the hub's own log."""
    parser.add_argument("-n", "--lines", type=int, default=100)
    parser.add_argument("-f", "--follow", action="store_true")
    parser.set_defaults(run=_logs)


def _logs(args: Namespace) -> None:
    path = find(args.workspace).hub_log
    path.touch()
    follow = ["-F"] if args.follow else []
    os.execvp("tail", ["tail", "-n", str(args.lines), *follow, str(path)])
