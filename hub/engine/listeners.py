"""Listeners for runs that nobody watches."""

from hub.drivers.contract import Decision, Event, Passage, Permission, Question


class AbsentListener:
    """Nobody is there to answer, so everything is refused."""

    def emit(self, event: Event) -> None:
        return None

    async def permit(self, request: Permission) -> Decision:
        return Decision(allowed=False)

    async def review(self, proposal: str) -> Decision:
        return Decision(allowed=False)

    async def ask(self, question: Question) -> None:
        return None


class PassageCollector(AbsentListener):
    """Of a turn that was not allowed to go on, only what had been said is kept."""

    def __init__(self) -> None:
        self.passages: list[str] = []

    def emit(self, event: Event) -> None:
        if isinstance(event, Passage):
            self.passages.append(event.text)
