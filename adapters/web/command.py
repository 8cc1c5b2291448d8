"""`clawmini web`."""

import sys
from argparse import ArgumentParser, Namespace

from hub.api import ClawError, client, editing, find, parse


def command(parser: ArgumentParser) -> None:
    """Turn the web page on, and print the link that logs in."""
    parser.add_argument("-p", "--port", type=int, help="default: the saved one, else 8080")
    parser.add_argument("-H", "--host", help="default: the saved one, else 127.0.0.1")
    parser.set_defaults(run=_run)


def _run(args: Namespace) -> None:
    from adapters.web.config import Config, configured

    workspace = find(args.workspace)
    given = {name: value for name, value in [("host", args.host), ("port", args.port)] if value is not None}
    parse(Config, given)
    with editing(workspace.settings) as file:
        before = file.get("web", False)
        saved = before if isinstance(before, dict) else {}
        file["web"] = (saved | given) or True
    try:
        config = configured(workspace)
        problem = client.call(workspace, "reload")["problems"].get("web plug-in")
        if problem:
            raise ClawError(problem)
    except ClawError:
        with editing(workspace.settings) as file:  # a port that is taken must not cost the one that worked
            file["web"] = before
        if client.is_running(workspace):
            client.call(workspace, "reload")
        raise
    if config.host not in ("127.0.0.1", "localhost", "::1"):
        print(
            "Other machines can reach this address, and nothing is encrypted. Prefer an HTTPS proxy.", file=sys.stderr
        )
    print("Open this link, and keep it secret: it lets anyone run commands as you.", file=sys.stderr)
    print(client.call(workspace, "web.link")["url"])
