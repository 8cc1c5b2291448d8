"""The two ways in which an agent uses `clawmini-lite` with no approval: as MCP tools, and as a plain command."""

import re

from hub.drivers.contract import Setup
from hub.workspace.files import Json

SERVER = "clawmini"
TIME_LIMIT = 24 * 3600  # seconds; waiting for a sub-agent is one call


def has_lite(setup: Setup) -> bool:
    return setup.tools and "CLAW_API_TOKEN" in setup.env


def lite_server(setup: Setup) -> Json:
    return {"command": str(setup.workspace.run / "bin/clawmini-lite"), "args": ["mcp"]}


def lite_variables(setup: Setup) -> list[str]:
    """What that server needs from the environment, which most CLIs don't pass on. One is the token."""
    return sorted(name for name in setup.env if name.startswith(("CLAW_API_", "CLAW_LITE_")))


def is_lite_command(command: str) -> bool:
    """Plain words and quoted text only: nothing that a shell would expand, redirect or chain."""
    return bool(re.fullmatch(r"""clawmini-lite(?: (?:[\w ./:=,+@%-]|'[^']*'|"[^"$`\\]*")*)?""", command))
