"""Any agent that speaks the Agent Client Protocol. Gemini CLI and opencode get settings of their own."""

import re

from hub.drivers.acp.conversation import AcpConversation
from hub.drivers.acp.gemini import Gemini
from hub.drivers.acp.opencode import Opencode
from hub.drivers.acp.profile import Profile
from hub.drivers.contract import Conversation, Setup, Traits
from hub.drivers.wire import Wire
from hub.runtime.errors import ClawError
from hub.workspace.settings import AgentSettings

_KNOWN = {"gemini": Gemini, "gemini-cli": Gemini, "opencode": Opencode, "opencode-ai": Opencode}


def profile_of(settings: AgentSettings) -> Profile:
    """By the program's name, or the package's after a runner such as `npx`. An option's value does not count."""
    words = [word for word in settings.program if not word.startswith("-")]
    named = words[1:2] if words and words[0].rpartition("/")[2] in ("npx", "bunx", "node") else words[:1]
    name = re.sub(r".*/|@[^/]*$|\.(js|exe)$", "", "".join(named))
    return _KNOWN.get(name, Profile)(settings)


class AcpDriver:
    def traits(self, settings: AgentSettings) -> Traits:
        return profile_of(settings).traits

    async def open(self, setup: Setup) -> Conversation:
        if not setup.agent.settings.program:
            raise ClawError(f'Agent "{setup.agent.id}" needs "program" in its settings, such as ["goose", "acp"].')
        profile = profile_of(setup.agent.settings)
        wire = await Wire.start(setup, *profile.command(setup))
        return AcpConversation(setup, profile, wire)


driver = AcpDriver()
