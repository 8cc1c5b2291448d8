"""Sets up clawmini and ductor as a new user would, each with a Telegram bot and an agent CLI."""

import json
import subprocess
import sys
from pathlib import Path

from tests.harness import CLAWMINI
from tests.hub.drivers.clis import REPOSITORY

OWNER = 42
DUCTOR = "ductor==0.20.1"
DUCTOR_VENV = REPOSITORY / ".cache" / DUCTOR.replace("==", "-")
# ductor has no setting for another Bot API server, so this changes the default of its Telegram library.
LAUNCHER = """
import sys
from aiogram.client.telegram import PRODUCTION
object.__setattr__(PRODUCTION, "base", sys.argv.pop() + "/bot{token}/{method}")
from ductor_bot.__main__ import main
main()
"""


def install_ductor():
    if not (DUCTOR_VENV / "bin/ductor").exists():
        subprocess.run([sys.executable, "-m", "venv", DUCTOR_VENV], check=True)
        subprocess.run([DUCTOR_VENV / "bin/python", "-m", "pip", "install", "--quiet", DUCTOR], check=True)


def _write(path, settings):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(settings))


def ductor(root, env, telegram, cli):
    """Returns the command that starts it."""
    settings = {"telegram_token": telegram.config(OWNER)["botToken"], "allowed_user_ids": [OWNER]}
    # The one change from its defaults: Claude Code refuses `bypassPermissions` to root. No turn here uses a tool.
    settings["permission_mode"] = "acceptEdits"
    _write(Path(env["HOME"], ".ductor/config/config.json"), settings)
    return [DUCTOR_VENV / "bin/python", "-c", LAUNCHER, telegram.url]


def clawmini(root, env, telegram, cli):
    for arguments in (["init"], ["agents", "add", "me", "-t", cli.name, "-d", root]):
        subprocess.run([CLAWMINI, *arguments], cwd=root, env=env, check=True, capture_output=True)
    _write(root / ".clawmini/adapters/telegram/config.json", telegram.config(OWNER))
    return [CLAWMINI, "serve"]
