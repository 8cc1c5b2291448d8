"""What differs between ACP agents. This class is for one that is known from its settings alone."""

import re

from hub.drivers.confinement import shows_clawmini
from hub.drivers.contract import Failure, Setup, Traits
from hub.drivers.lite import SERVER
from hub.drivers.translation import system_prompt
from hub.workspace.files import Json
from hub.workspace.settings import AgentSettings

_SEARCH_RULE = (
    "The `.clawmini` folder is closed to your tools. A search of file contents may not start from a folder that "
    "holds it, so name a subfolder."
)


def briefing(setup: Setup) -> str:
    return system_prompt(setup, _SEARCH_RULE if setup.tools and shows_clawmini(setup) else "")


class Profile:
    takes_system_prompt = False  # else it is sent ahead of a message, whenever it is new to the session
    marks_responses = False  # a `usage_update` follows each of the model's responses
    names_tools = False  # a tool call's first title is the name of the tool
    forgets_interrupted = False  # the message of a cancelled turn leaves its history
    mode: str | None = None  # the session mode that holds the agent's limits
    login_prompt: bytes | None = None  # what it prints, outside the protocol, before it waits for someone to log in
    own_files: tuple[str, ...] = ()  # outside the agent's directory, and read without asking

    def __init__(self, settings: AgentSettings) -> None:
        self.settings = settings
        self.program = settings.program[0] if settings.program else ""

    @property
    def traits(self) -> Traits:
        return Traits(warm=True, honours=frozenset({"model", "prompt", "max_turns", "effort"}), program=self.program)

    @property
    def login(self) -> str:
        return f"Run `{self.program}` in a terminal on the hub's machine, and log in."

    def command(self, setup: Setup) -> tuple[list[str], dict[str, str]]:
        """The arguments and variables to start it with."""
        return self.settings.program, {}

    def is_lite_tool(self, name: str, meta: Json) -> bool:
        """The protocol does not say whose tool is called, so this goes by how agents usually name them."""
        return bool(re.fullmatch(rf"(mcp_+)?{SERVER}[_./]+\w+", name))

    def rate_limit(self, *, thought: str = "", log: str = "") -> Failure | None:
        """A rate limit that the CLI would go on retrying, as told by a thought or by a line on stderr."""
        return None
