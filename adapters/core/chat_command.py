"""`/chat`: list the chats, switch a conversation to one, or create, rename or delete one."""

import asyncio

from adapters.core.conversations import LONGEST_TITLE, TITLE, title_of
from adapters.core.link import Link, conversation_at, running_links
from adapters.core.messages import DM, Received
from hub.api import (
    Button,
    ClawError,
    Command,
    Hub,
    Invocation,
    Notice,
    Reply,
    Workspace,
    chats,
    check_id,
    quoted,
    reader,
    split_command,
)

NAME = "chat"
LISTED = 20
VERBS = ("switch", "new", "create", "move")
USAGE = (
    "`/chat NAME` switches to a chat, and creates it if need be. "
    "`/chat rename TITLE` renames this one, and `/chat delete NAME` deletes one."
)


def is_chat_command(received: Received) -> bool:
    return not received.forwarded_from and split_command(received.text)[0] == NAME


def chat_command(hub: Hub) -> Command:
    """Every adapter registers it, and the table calls the first, so it looks for the one that is meant."""

    async def handle(call: Invocation) -> Reply | str:
        if found := conversation_at(hub, call.message.reply_to):
            return await _in_conversation(call, *found)
        names = await asyncio.to_thread(_latest_first, hub.workspace)
        return f"{_listing(hub, names, call.chat.id, set())}\n\nOnly a bot's conversation is switched with /chat."

    return Command(NAME, "List, switch, rename or delete chats", handle, switches=True)


async def _in_conversation(call: Invocation, link: Link, conversation: str) -> Reply | str:
    workspace = call.chat.workspace
    conversations = link.conversations
    current = conversations.chat_of(conversation)
    match call.args.split():
        case [] if not current:
            chat_id = await conversations.map_fresh(conversation, call.message.extra.get("title", ""))
            return f"This conversation is now the chat `{chat_id}`. Only you are heard. `/chat off` ends that."
        case [] | ["list"]:
            names = await asyncio.to_thread(_latest_first, workspace)
            others = [name for name in names[:LISTED] if name != current]
            buttons = [Button(title_of(workspace, name), f"/chat switch {name}") for name in others]
            return Reply(f"{_listing(link.hub, names, current, link.store.state.unread)}\n\n{USAGE}", buttons)
        case ["off"] if conversation == DM:
            raise ClawError("The DM always has a chat. `/chat off` is for a group, a channel or a thread.")
        case ["off"]:
            await conversations.unmap(conversation)
            return "This conversation has no chat now. `/chat` gives it one."
        case ["rename" | "delete", *_] if not current:
            raise ClawError("This conversation has no chat. Send that where there is one.")
        case ["rename", *words] if words:
            return await asyncio.to_thread(_rename, workspace, call.chat.id, " ".join(words))
        case ["delete", name, "confirmed"]:
            return await _delete(link, call, name)
        case ["delete", *words]:
            return await asyncio.to_thread(_offer_deletion, workspace, " ".join(words) or call.chat.id)
        case [verb, name] if verb in VERBS:
            return await _switch(link, conversation, name, move=verb == "move")
        case [name] if name not in (*VERBS, "rename"):
            return await _switch(link, conversation, name, move=False)
        case [_, _, *_] as words if titled := await asyncio.to_thread(_named, workspace, " ".join(words)):
            return await _switch(link, conversation, titled, move=False)
    raise ClawError(f"{USAGE} A name is one word.")


def _named(workspace: Workspace, name: str) -> str | None:
    """The chat with this id or title. A phone's keyboard likes a capital."""
    ids = chats.ids(workspace)
    if name in ids:
        return name
    by_id = [each for each in ids if each.lower() == name.lower()]
    by_title = (each for each in ids if title_of(workspace, each).lower() == name.lower())
    return by_id[0] if by_id else next(by_title, None)


async def _switch(link: Link, conversation: str, name: str, move: bool) -> Reply | str:
    workspace = link.hub.workspace
    existing = await asyncio.to_thread(_named, workspace, name)
    chat_id = existing or name
    check_id("chat", chat_id)
    if not existing and workspace.chat(chat_id).exists():
        raise ClawError(f"`{chat_id}` is a sub-agent's chat. Choose another name.")
    title = quoted(title_of(workspace, chat_id))
    holder = link.conversations.showing(chat_id)
    if holder == DM and conversation != DM:
        raise ClawError(f"{title} is the DM's chat. Switch the DM to another first.")
    if holder not in (None, conversation) and not move:
        return Reply(f"{title} belongs to another conversation.", [Button("Move it here", f"/chat move {chat_id}")])
    created = await link.conversations.map(conversation, chat_id)
    return f"Created the chat {title}, and switched to it." if created else f"Switched to the chat {title}."


def _rename(workspace: Workspace, chat_id: str, title: str) -> str:
    if len(title) > LONGEST_TITLE:
        raise ClawError(f"A title has at most {LONGEST_TITLE} characters.")
    if _named(workspace, title) not in (None, chat_id):
        raise ClawError(f"Another chat is called {quoted(title)}.")
    chats.update(workspace, chat_id, {TITLE: title})
    return f"This chat is now called {quoted(title)}. In a terminal it is still `{chat_id}`."


def _offer_deletion(workspace: Workspace, name: str) -> Reply:
    if not (chat_id := _named(workspace, name)):
        raise ClawError(f"There is no chat {quoted(name)}. `/chat` lists them.")
    title = quoted(title_of(workspace, chat_id))
    return Reply(
        f"Delete the chat {title}, with its history, attachments and jobs? Its work is stopped. This can't be undone.",
        [Button("Delete it", f"/chat delete {chat_id} confirmed"), Button("Keep it", "/chat list")],
    )


async def _delete(link: Link, call: Invocation, chat_id: str) -> str:
    """Deleting the chat that the command runs in ends the command, so a task of its own does it and answers."""
    hub = link.hub
    chats.require(hub.workspace, chat_id)
    done = f"Deleted the chat {quoted(title_of(hub.workspace, chat_id))}."
    for bot in running_links(hub):
        await bot.conversations.leave(chat_id)

    async def delete() -> None:
        await hub.delete_chat(chat_id)
        if chat_id == call.chat.id:
            notice = Notice(done, source="command", reply_to=call.message.reply_to, silent=True)
            await hub.chat(link.store.state.conversations[DM]).notify(notice)

    await asyncio.shield(hub.supervisor.spawn(delete()))
    return done


def _latest_first(workspace: Workspace) -> list[str]:
    def changed_at(name: str) -> float:
        log = workspace.chat_log(name)
        return log.stat().st_mtime if reader.size(log) else 0

    return sorted(chats.ids(workspace), key=changed_at, reverse=True)


def _listing(hub: Hub, names: list[str], current: str | None, unread: set[str]) -> str:
    lines = ["Chats:"]
    for name in names[:LISTED]:
        line = f"- {quoted(title_of(hub.workspace, name))}" + (" (this one)" if name == current else "")
        lines.append(" · ".join(filter(None, [line, _activity(hub, name), "unread" if name in unread else ""])))
    if len(names) > LISTED:
        lines.append(f"- and {len(names) - LISTED:,} more")
    return "\n".join(lines)


def _activity(hub: Hub, chat_id: str) -> str:
    if any(opened.chat_id == chat_id for opened in hub.requests.open.values()):
        return "waiting for you"
    return "working" if chat_id in hub.chats and hub.chats[chat_id].turn else ""
