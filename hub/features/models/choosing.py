"""`/model`: the model that a chat's agent uses in that chat."""

import asyncio
import difflib
import re
from dataclasses import replace

from hub.api import Agent, Button, ClawError, Invocation, Reply, Workspace, chats, paragraphs, resolve, traits_of
from hub.features.models import menu
from hub.features.models.catalogue import Catalogue, is_model_name
from hub.features.models.menu import Offer
from hub.features.models.powers import RESET, chosen_effort
from hub.features.models.settings import model_settings


class Chooser:
    def __init__(self, workspace: Workspace, catalogue: Catalogue) -> None:
        self._workspace = workspace
        self._catalogue = catalogue

    async def command(self, call: Invocation) -> Reply:
        agent = resolve(self._workspace, call.chat.settings.default_agent)
        if call.args.lower() == RESET:
            return await self._change(call, agent, None, Reply(_heading(agent, None)))
        if "model" not in traits_of(agent).honours:
            raise ClawError(f'The CLI of agent "{agent.id}" cannot be told which model to use.')
        browsing = re.fullmatch(r"(?:page (\d{1,6})(?: (\S+))?)?", call.args)
        if browsing:
            trail = tuple(browsing[2].split("/")) if browsing[2] else ()
            chosen = call.chat.settings.agent_models.get(agent.id)
            return await asyncio.to_thread(self._browse, agent, chosen, trail, int(browsing[1] or 0))
        if not is_model_name(call.args):
            raise ClawError("That is not a model's name. Send /model NAME, with no spaces in it, or /model to choose.")
        return await self._change(call, agent, call.args, await asyncio.to_thread(self._confirmation, agent, call.args))

    async def _change(self, call: Invocation, agent: Agent, name: str | None, reply: Reply) -> Reply:
        """The chat's effort goes with the old model, since one that the new model lacks would fail every turn."""
        chat = call.chat
        changes = {"agentModels": {agent.id: name}}
        effort = chosen_effort(self._workspace, chat.id, agent.id)
        if effort and name != chat.settings.agent_models.get(agent.id):
            changes["agentEfforts"] = {agent.id: None}
            remark = f"The effort `{effort}` was for the other model. /effort chooses one for this."
            reply = replace(reply, text=paragraphs(reply.text, remark))
        await chat.keep_addresses(call.message)
        await asyncio.to_thread(chats.update, self._workspace, chat.id, changes)
        await chat.unpark()  # it was the other model's quota
        return reply

    def _browse(self, agent: Agent, chosen: str | None, trail: menu.Trail, number: int) -> Reply:
        heading = _heading(agent, chosen)
        if offers := self._offers(agent):
            reply = menu.page(offers, heading, chosen or agent.settings.model, trail, number)
        else:
            later = " Its CLI's own list shows here after its first turn." if traits_of(agent).warm else ""
            reply = Reply(f"{heading}\n\nThere is no list of models yet. Send /model NAME to choose one.{later}")
        reset = [Button("Use the agent's own", f"/model {RESET}")] if chosen and not number else []
        return Reply(reply.text, [*reply.buttons, *reset])

    def _confirmation(self, agent: Agent, name: str) -> Reply:
        """Any name is taken, since CLIs accept aliases and models that they don't list."""
        names = list(dict.fromkeys(offer.name for offer in self._offers(agent)))
        text = f"Agent `{agent.id}` uses `{name}` in this chat, from the next turn."
        if not names or name in names:
            return Reply(text)
        holding = [known for known in names if name.lower() in known.lower()]
        near = holding[: menu.PAGE] or difflib.get_close_matches(name, names)
        buttons = [Button(known, f"/model {known}") for known in near]
        return Reply(f"{text} No list has that name." + " Did you mean one of these?" * bool(near), buttons)

    def _offers(self, agent: Agent) -> list[Offer]:
        own = dict.fromkeys(self._catalogue.of_cli(agent))
        offers = [Offer(name, ("CLI", *_parts(name))) for name in own]
        for title, provider in model_settings(self._workspace).providers.items():
            for model, price in sorted(self._catalogue.of_provider(title, provider).items()):
                # opencode and pi put the provider first, which their own lists show.
                name = f"{title}/{model}" if f"{title}/{model}" in own else provider.prefix + model
                offers.append(Offer(name, (title, *_parts(model)), price))
        return offers


def _parts(name: str) -> list[str]:
    return list(filter(None, name.split("/"))) or [name]


def _heading(agent: Agent, chosen: str | None) -> str:
    if chosen:
        return f"Agent `{agent.id}` uses `{chosen}` in this chat."
    own = agent.settings.model
    return f"Agent `{agent.id}` uses " + (f"its own model, `{own}`." if own else "its CLI's default model.")
