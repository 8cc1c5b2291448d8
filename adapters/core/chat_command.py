"""`/chat`: list the chats, switch a conversation to one, or create one."""

import asyncio

from adapters.core.conversations import Conversations
from adapters.core.messages import DM
from hub.api import Button, ClawError, Command, Hub, Invocation, Reply, Workspace, chats, check_id, reader

NAME = "chat"
LISTED = 20
USAGE = "`/chat NAME` switches to a chat, and creates it if need be."


def chat_command(hub: Hub) -> Command:
    """Every adapter registers it, and the table calls the first, so it looks for the one that is meant."""

    async def handle(call: Invocation) -> Reply | str:
        for feature in hub.hooks.features:
            if isinstance(feature, Conversations) and (conversation := feature.addressed(call.message.reply_to)):
                return await _in_conversation(call, feature, conversation)
        names = await asyncio.to_thread(_latest_first, hub.workspace)
        return f"{_listing(names, call.chat.id)}\n\nOnly a bot's conversation is switched with /chat."

    return Command(NAME, "List, switch or create chats", handle)


async def _in_conversation(call: Invocation, conversations: Conversations, conversation: str) -> Reply | str:
    workspace, current = call.chat.workspace, conversations.chat_of(conversation)
    match call.args.split():
        case [] if not current:
            chat_id = await conversations.map_fresh(conversation, call.message.extra.get("title", ""))
            return f"This conversation is now the chat `{chat_id}`. Only you are heard. `/chat off` ends that."
        case [] | ["list"]:
            names = await asyncio.to_thread(_latest_first, workspace)
            buttons = [Button(name[:40], f"/chat switch {name}") for name in names[:LISTED] if name != current]
            return Reply(f"{_listing(names, current)}\n\n{USAGE}", buttons)
        case ["off"] if conversation == DM:
            raise ClawError("The DM always has a chat. `/chat off` is for a group, a channel or a thread.")
        case ["off"]:
            await conversations.unmap(conversation)
            return "This conversation has no chat now. `/chat` gives it one."
        case ["switch" | "new" | "create" | "move" as verb, name]:
            return await _switch(workspace, conversations, conversation, name, move=verb == "move")
        case [name] if name not in ("switch", "new", "create", "move"):
            return await _switch(workspace, conversations, conversation, name, move=False)
    raise ClawError(f"{USAGE} A name is one word.")


async def _switch(
    workspace: Workspace, conversations: Conversations, conversation: str, name: str, move: bool
) -> Reply | str:
    check_id("chat", name)
    names = await asyncio.to_thread(chats.ids, workspace)
    if name not in names:  # a phone's keyboard likes a capital
        name = next((other for other in names if other.lower() == name.lower()), name)
    if name not in names and workspace.chat(name).exists():
        raise ClawError(f"`{name}` is a sub-agent's chat. Choose another name.")
    holder = conversations.showing(name)
    if holder == DM and conversation != DM:
        raise ClawError(f"`{name}` is the DM's chat. Switch the DM to another first.")
    if holder not in (None, conversation) and not move:
        return Reply(f"`{name}` belongs to another conversation.", [Button("Move it here", f"/chat move {name}")])
    created = await conversations.map(conversation, name)
    return f"Created the chat `{name}`, and switched to it." if created else f"Switched to the chat `{name}`."


def _latest_first(workspace: Workspace) -> list[str]:
    def changed_at(name: str) -> float:
        log = workspace.chat_log(name)
        return log.stat().st_mtime if reader.size(log) else 0

    return sorted(chats.ids(workspace), key=changed_at, reverse=True)


def _listing(names: list[str], current: str | None) -> str:
    lines = [f"- `{name}`" + (" (this one)" if name == current else "") for name in names[:LISTED]]
    rest = [f"- and {len(names) - LISTED:,} more"] if len(names) > LISTED else []
    return "\n".join(["Chats:", *lines, *rest])
