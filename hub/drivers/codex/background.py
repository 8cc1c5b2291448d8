"""Keeps track of the commands that Codex has started, since one can outlive its turn and the model is not told."""

from dataclasses import dataclass

from hub.drivers.codex.requests import script
from hub.drivers.codex.turn import CodexTurn
from hub.drivers.contract import BackgroundTask
from hub.drivers.warm import OUTPUT_TAIL
from hub.workspace.files import Json


@dataclass
class _Command:
    title: str
    turn: CodexTurn | None  # in which it began; None for a sub-agent's
    output: str = ""
    has_ended: bool = False


class Commands:
    def __init__(self) -> None:
        self._by_item_id: dict[str, _Command] = {}

    def __contains__(self, item_id: str) -> bool:
        return item_id in self._by_item_id

    def started(self, item: Json, turn: CodexTurn | None) -> None:
        self._by_item_id[item["id"]] = _Command(script(item["command"]), turn)

    def printed(self, item_id: str, delta: str) -> None:
        command = self._by_item_id.get(item_id)
        if command:
            command.output = (command.output + delta)[-OUTPUT_TAIL:]

    def completed(self, item: Json) -> None:
        """It is kept only if it has outlived a turn that ended by itself."""
        command = self._by_item_id.get(item["id"])
        if not (command and command.turn and command.turn.result) or command.turn.is_stopping:
            self.forget(item["id"])
            return
        command.has_ended = True
        output = (item.get("aggregatedOutput") or command.output)[-OUTPUT_TAIL:]
        command.output = f"{output.rstrip()}\n(exit code {item.get('exitCode')})"

    def forget(self, item_id: str) -> None:
        self._by_item_id.pop(item_id, None)

    def forget_turn(self, turn: CodexTurn) -> None:
        """Its commands, and those of sub-agents."""
        for item_id, command in list(self._by_item_id.items()):
            if command.turn in (turn, None):
                self.forget(item_id)

    def take_background(self) -> tuple[BackgroundTask, ...]:
        """Those that have outlived their turn. One that has ended is given this once."""
        tasks = []
        for item_id, command in list(self._by_item_id.items()):
            if command.turn and command.turn.result:
                tasks.append(BackgroundTask(item_id, command.title, command.output, command.has_ended))
            if command.has_ended:
                self.forget(item_id)
        return tuple(tasks)
