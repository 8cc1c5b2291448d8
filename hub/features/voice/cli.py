"""`clawmini voice`."""

import importlib.util
import subprocess
import sys
from argparse import ArgumentParser, Namespace

from hub.api.terminal import find, say

_SETTINGS = {"whisper": "whisper", "openai": {"engine": "openai", "apiKeyEnv": "OPENAI_API_KEY"}}


def command(parser: ArgumentParser) -> None:
    """Turn voice notes on: install a transcriber for this machine, and put it in the settings."""
    parser.add_argument("--openai", action="store_true", help="use OpenAI's service, with the key in OPENAI_API_KEY")
    parser.set_defaults(run=_turn_on)


def _turn_on(args: Namespace) -> None:
    from hub.api import ClawError, editing
    from hub.features.voice.settings import voice_settings

    workspace = find(args.workspace)
    current = voice_settings(workspace).transcription  # a broken file is reported before anything is installed
    if not args.openai and not importlib.util.find_spec("faster_whisper"):
        say("Installing faster-whisper…")
        if subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", "faster-whisper>=1.1,<2"]).returncode:
            raise ClawError("pip could not install faster-whisper. Install clawmini again with its extra `whisper`.")
    name = "openai" if args.openai else "whisper"
    if not current or current.engine != name:  # or its model and language would be lost
        with editing(workspace.settings) as file:
            file["voice"] = (file.get("voice") or {}) | {"transcription": _SETTINGS[name]}
    if args.openai:
        say("Voice notes are on. The hub needs the key in its own environment: OPENAI_API_KEY, unless you set another.")
    else:
        say("Voice notes are on. The first one downloads the model.")
