"""What a run may do. Whatever it starts (a job, a sub-agent, a fallback) carries these, and can only narrow them."""

from collections.abc import Sequence
from typing import Self, get_args

from hub.workspace.files import Json
from hub.workspace.schema import Model
from hub.workspace.settings import Access, AgentSettings, Approvals

OPENINGS = ("hosts", "read", "state", "ports")  # the settings that open the sandbox's walls


class Limits(Model):
    access: Access = "full"
    approvals: Approvals = "never"
    sandbox: bool = False
    wrapper: str | list[str] = []
    openings: dict[str, list[str | int]] | None = None  # the only ones that it may have. Without this, its own

    @classmethod
    def of(cls, agent: AgentSettings) -> Self:
        """For a run of the same agent, or of one that the owner chose."""
        return cls.model_validate(agent.model_dump(include=set(cls.model_fields) - {"openings"}))

    @classmethod
    def of_sandboxed(cls, agent: AgentSettings) -> Self:
        """For a run of another agent, which this one chose. It gets no opening that this one lacks."""
        return cls.of(agent).model_copy(update={"sandbox": True, "openings": _openings(agent)})

    def with_hosts(self, hosts: Sequence[str]) -> Self:
        if self.openings is None:
            return self
        return self.model_copy(update={"openings": self.openings | {"hosts": [*self.openings["hosts"], *hosts]}})

    def within(self, other: "Limits") -> "Limits":
        settings = AgentSettings.model_validate(self.model_dump(exclude={"openings"}) | (self.openings or {}))
        narrowed = other.narrow(settings)
        openings = other.openings if self.openings is None else _openings(narrowed)
        return Limits.of(narrowed).model_copy(update={"openings": openings})

    def narrow(self, agent: AgentSettings) -> AgentSettings:
        changes: Json = {
            "access": max(self.access, agent.access, key=get_args(Access).index),
            "approvals": min(self.approvals, agent.approvals, key=get_args(Approvals).index),
            "sandbox": self.sandbox or agent.sandbox,
            "wrapper": self.wrapper or agent.wrapper,
        }
        return agent.model_copy(update=changes | self._narrow_openings(agent))

    def _narrow_openings(self, agent: AgentSettings) -> Json:
        if self.openings is None:
            return {}
        own = _openings(agent)
        if agent.driver == "acp" or agent.cannot_ask:
            del own["state"]  # there it names the CLI's own folder, without which it can't start
        return {key: [each for each in own[key] if each in self.openings[key]] for key in own if own[key]}


def _openings(agent: AgentSettings) -> Json:
    """One that is no list counts as empty here. The sandbox refuses to start with it."""
    given = agent.model_dump(include=set(OPENINGS))
    return {key: given[key] if isinstance(given.get(key), list) else [] for key in OPENINGS}
