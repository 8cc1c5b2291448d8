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
        voice = file.get("voice") or {}
        if _name_of(voice.get("transcription")) != _name_of(engine):  # or its model and language would be lost
            file["voice"] = voice | {"transcription": engine}
    if args.openai:
        say("Voice notes are on. The hub needs the key in its own environment: OPENAI_API_KEY, unless you set another.")
    else:
        say("Voice notes are on. The first one downloads the model.")


def _name_of(engine: object) -> object:
    return engine.get("engine") if isinstance(engine, dict) else engine
