"""What a chat is doing and why it waits, in the words that every page uses."""

from hub.api import Chat, Hub, Phase, State, TurnView, last_good_settings

_PHASES = {
    Phase.PREPARING: "Preparing",
    Phase.RUNNING: "Working",
    Phase.ASKING: "Waiting for you",
    Phase.FINISHING: "Finishing",
    Phase.DONE: "Finishing",
}


def doing(hub: Hub, chat: Chat) -> str:
    """Empty if it is idle."""
    turn = chat.turn
    waiting = chat.waiting
    if turn:
        return _phase(hub, turn) + (f", {len(waiting):,} more queued" if waiting else "")
    if any(each.state is State.PARKED for each in waiting):
        return "Waiting for its agent's quota to return"
    return "About to start" if waiting else ""


def _phase(hub: Hub, turn: TurnView) -> str:
    if turn.phase is not Phase.QUEUED:
        return _PHASES[turn.phase]
    slots = last_good_settings(hub.workspace).max_concurrent_runs
    turns = [chat.turn for chat in hub.chats.values()]
    running = sum(1 for each in turns if each and each.phase is Phase.RUNNING)
    if running >= slots:
        return f"Waiting for a free slot ({slots} at a time)"
    return "Waiting for its session"
