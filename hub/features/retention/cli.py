"""`clawmini prune`."""

from argparse import ArgumentParser, Namespace

from hub.api.terminal import client, find, say


def command(parser: ArgumentParser) -> None:
    """Remove now the files that are past their time in `retention`."""
    parser.set_defaults(run=_prune)


def _prune(args: Namespace) -> None:
    say(f"Files removed: {client.call(find(args.workspace), 'prune')['removed']:,}.")
