"""What a run may do. Whatever it starts (a job, a sub-agent, a fallback) carries these, and can only narrow them."""

from typing import Self, get_args

from hub.workspace.schema import Model
from hub.workspace.settings import Access, AgentSettings, Approvals


class Limits(Model):
    access: Access = "full"
    approvals: Approvals = "never"
    sandbox: bool = False
    wrapper: str | list[str] = []

    @classmethod
    def of(cls, agent: AgentSettings) -> Self:
        return cls.model_validate(agent.model_dump(include=set(cls.model_fields)))

    def narrow(self, agent: AgentSettings) -> AgentSettings:
        return agent.model_copy(
            update={
                "access": max(self.access, agent.access, key=get_args(Access).index),
                "approvals": min(self.approvals, agent.approvals, key=get_args(Approvals).index),
                "sandbox": self.sandbox or agent.sandbox,
                "wrapper": self.wrapper or agent.wrapper,
            }
        )
