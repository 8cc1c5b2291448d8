"""A chat's mode, and the hosts and commands that it allows, for a screen."""

from functools import partial

from hub.api import Chat, paragraphs
from hub.api.listings import Action, Argument, Contents, Form, Listing, Row
from hub.features.permissions import mode
from hub.features.permissions.watch import Watch

_ALLOW = Form("Allow a host", "/mode allow", [Argument("Host, or host:port", is_one_word=True)])


def listings(watch: Watch) -> list[Listing]:
    return [
        Listing("mode", "Mode", partial(_mode, watch)),
        Listing("allowed", "Allowed hosts and commands", _allowed, [_ALLOW]),
    ]


async def _mode(watch: Watch, chat: Chat) -> Contents:
    agent = chat.plan().agent
    current = agent.settings.approvals
    actions = [Action(name.capitalize(), f"/mode {name}", is_chosen=name == current) for name in mode.MODES]
    if chat.settings.approvals:
        actions.append(Action("Use the agent's", "/mode default"))
    warning = await watch.warning(agent.directory)
    if warning:
        actions.append(Action("Show changes", "/mode changes"))
    return Contents(paragraphs(mode.summary(chat), warning), actions=actions)


async def _allowed(chat: Chat) -> Contents:
    rows = [
        Row(text=mode.shown(entry), tag=each.title, actions=[Action("Remove", f"/mode remove {each.word} {entry}")])
        for each in mode.lists_of(chat)
        for entry in each.entries
    ]
    return Contents("" if rows else "None. What you allow for good when an agent asks is listed here.", rows)
