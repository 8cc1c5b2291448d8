"""`/mode`: shows and sets what a chat's agents may do unasked."""

import asyncio
from dataclasses import dataclass, replace
from pathlib import Path

from hub.api import Agent, Button, Chat, ClawError, Invocation, Reply, chats, editing, paragraphs, quoted, traits_of
from hub.api.permissions import Host
from hub.features.permissions import hosts
from hub.features.permissions.turns import in_hubs_sandbox, in_own_sandbox
from hub.features.permissions.watch import Watch

MODES = ("ask", "auto", "never")
MOST_BUTTONS = 20
USAGE = (
    "Use `/mode ask`, `auto`, `never` or `default`, `/mode allow HOST[:PORT]`, "
    "`/mode remove command|host|named|everywhere ENTRY` or `/mode changes`."
)


@dataclass(frozen=True)
class AllowList:
    word: str  # after `/mode remove`
    title: str
    settings_file: Path
    key: str
    entries: list[str]


async def mode(watch: Watch, call: Invocation) -> Reply | str:
    chat = call.chat
    verb, _, rest = call.args.partition(" ")
    verb = verb.lower()
    rest = rest.strip()
    if not verb:
        return await _overview(watch, chat)
    if verb in (*MODES, "default") and not rest:
        return await _set(chat, verb)
    if verb == "allow" and rest:
        return await _allow(chat, rest)
    if verb == "remove":
        return await _remove(chat, rest)
    if verb == "changes":
        return await watch.review_at(chat, chat.plan().agent.directory) or "No change to a settings file is waiting."
    if verb in ("keep", "revert"):
        return await watch.decide(chat, rest, keep=verb == "keep")
    raise ClawError(USAGE)


async def _overview(watch: Watch, chat: Chat) -> Reply:
    agent = chat.plan().agent
    lists = [each for each in lists_of(chat) if each.entries]
    lines = [f"{each.title}: {', '.join(map(shown, each.entries))}" for each in lists]
    buttons = [Button(name.capitalize(), f"/mode {name}") for name in MODES if name != agent.settings.approvals]
    removals = [
        Button(f"Remove {_label(each, entry)}", f"/mode remove {each.word} {entry}")
        for each in lists
        for entry in each.entries
    ]
    if len(removals) > MOST_BUTTONS:
        lines.append(f"Only the first {MOST_BUTTONS} have a button. {USAGE}")
    warning = await watch.warning(agent.directory)
    if warning:
        buttons.append(Button("Show changes", "/mode changes"))
    return Reply(paragraphs(summary(chat), *lines, warning), [*buttons, *removals[:MOST_BUTTONS]])


def shown(entry: str) -> str:
    return "any public host" if entry == hosts.ANY_HOST else quoted(entry, 300)


def _label(listed: AllowList, entry: str) -> str:
    name = "any host" if entry == hosts.ANY_HOST else entry[:50]
    return f"{name} everywhere" if listed.word == "everywhere" else name


def lists_of(chat: Chat) -> list[AllowList]:
    own = chat.workspace.chat_settings(chat.id)
    shared = chat.workspace.settings
    return [
        AllowList("command", "Commands that need no approval", own, "allowedCommands", chat.settings.allowed_commands),
        AllowList("host", "Hosts allowed in this chat", own, hosts.KEY, hosts.allowed_in(own)),
        AllowList("named", "Hosts that you named for this chat", own, "hosts", chat.settings.hosts),
        AllowList("everywhere", "Hosts allowed everywhere", shared, hosts.KEY, hosts.allowed_in(shared)),
    ]


def summary(chat: Chat) -> str:
    agent = chat.plan().agent
    whose = "set for this chat" if chat.settings.approvals else f"from agent `{agent.id}`"
    return f"Mode: `{agent.settings.approvals}`, {whose}. {_what_is_asked(agent)} {_walls(agent)}"


def _what_is_asked(agent: Agent) -> str:
    approvals = agent.settings.approvals
    if agent.settings.access != "full":
        return f"The agent's access is {agent.settings.access}, whatever the mode."
    if approvals == "never":
        return "No command or edit is asked about."
    if agent.settings.driver == "shell" or traits_of(agent).unasked:
        return "This agent has no way to ask, so no command or edit is asked about."
    if approvals == "ask":
        return "The agent asks before a command that its CLI does not take for harmless."
    if in_hubs_sandbox(agent) or in_own_sandbox(agent):
        return "Whatever stays inside the sandbox goes ahead."
    return "With no wall to stay inside, `auto` behaves as `ask`."


def _walls(agent: Agent) -> str:
    if in_hubs_sandbox(agent):
        return "It runs in the hub's sandbox, so a new host or an outside command needs your word."
    if in_own_sandbox(agent):
        return "Its commands run in its CLI's own sandbox, and it asks before one leaves that."
    if agent.settings.wrapper:
        return "The hub's sandbox is off, so only its wrapper limits which files and hosts it reaches."
    return "The hub's sandbox is off, so what it runs has your rights and can reach any host."


def _from_when(chat: Chat) -> str:
    return "This holds from the next turn. /stop ends the one that is running." if chat.turn else ""


async def _set(chat: Chat, name: str) -> Reply:
    await asyncio.to_thread(chats.update, chat.workspace, chat.id, {"approvals": name if name in MODES else None})
    return Reply(paragraphs(summary(chat), _from_when(chat)), silent=True)


async def _allow(chat: Chat, given: str) -> Reply:
    host = Host.parse(given)
    host.require_usable()
    name = str(host)
    await asyncio.to_thread(chats.add_to_list, chat.workspace, chat.id, "hosts", name)
    text = f"This chat's agents can now reach {quoted(name, 300)} from the sandbox."
    return Reply(paragraphs(text, _from_when(chat)), [Button("Remove", f"/mode remove named {name}")])


async def _remove(chat: Chat, given: str) -> Reply:
    word, _, entry = given.partition(" ")
    listed = next((each for each in lists_of(chat) if each.word == word), None)
    if not listed or not entry:
        raise ClawError(USAGE)
    if entry not in listed.entries:
        raise ClawError(f"{quoted(entry)} is not in that list. /mode shows what is.")
    await asyncio.to_thread(_drop, listed, entry)
    reply = Reply(f"Removed {shown(entry)}.", silent=True)
    if word == "named":
        return replace(reply, text=paragraphs(reply.text, _from_when(chat)))
    return reply


def _drop(listed: AllowList, entry: str) -> None:
    with editing(listed.settings_file) as file:
        file[listed.key] = [each for each in file.get(listed.key) or () if str(each) != entry]
