"""The two ways in which an agent uses `clawmini-lite` with no approval: as MCP tools, and as a plain command."""

import re

from hub.drivers.contract import Setup
from hub.drivers.warm import has_lite
from hub.workspace.files import Json

SERVER = "clawmini"


def lite_server(setup: Setup) -> Json | None:
    env = {name: value for name, value in setup.env.items() if name.startswith(("CLAW_API_", "CLAW_LITE_"))}
    program = str(setup.workspace.run / "bin/clawmini-lite")
    return {"command": program, "args": ["mcp"], "env": env} if has_lite(setup) else None


def is_lite_command(command: str) -> bool:
    """Plain words and quoted text only: nothing that a shell would expand, redirect or chain."""
    return bool(re.fullmatch(r"""clawmini-lite(?: (?:[\w ./:=,+@%-]|'[^']*'|"[^"$`\\]*")*)?""", command))
