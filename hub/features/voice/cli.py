"""`clawmini voice`."""

import importlib.util
import subprocess
import sys
from argparse import ArgumentParser, Namespace

from hub.api.terminal import find, say


def command(parser: ArgumentParser) -> None:
    """Turn voice notes on: install a transcriber for this machine, and put it in the settings."""
    parser.add_argument("--openai", action="store_true", help="use OpenAI's service, with the key in OPENAI_API_KEY")
    parser.set_defaults(run=_turn_on)


def _turn_on(args: Namespace) -> None:
    from hub.api import ClawError, editing, settings

    workspace = find(args.workspace)
    settings(workspace)  # a broken file is reported before anything is installed
    if not args.openai and not importlib.util.find_spec("faster_whisper"):
        say("Installing faster-whisper…")
        if subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", "faster-whisper>=1.1,<2"]).returncode:
            raise ClawError("pip could not install faster-whisper. Install clawmini again with its extra `whisper`.")
    engine = {"engine": "openai", "apiKeyEnv": "OPENAI_API_KEY"} if args.openai else "whisper"
    with editing(workspace.settings) as file:
        file["voice"] = (file.get("voice") or {}) | {"transcription": engine}
    say("Voice notes are on." + ("" if args.openai else " The first one downloads the model."))
