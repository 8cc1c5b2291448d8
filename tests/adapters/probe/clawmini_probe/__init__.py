"""A feature that uses what the hub offers bots' users: requests of any shape, narration, switches and topics."""

import asyncio
import json
from contextlib import asynccontextmanager

from hub.api import Choice, Command, Notice, Request, RequestKind
from hub.api.bots import Bots


@asynccontextmanager
async def service(hub):
    async def ask(call):
        """The running turn asks what the file `question` holds."""
        text = (hub.workspace.root / "question").read_text()
        choices = tuple(Choice(name, name, f"You chose {name}.") for name in ("tea", "milk", "sugar"))
        request = Request(RequestKind.QUESTION, text, choices, "means none", multiple=True)
        hub.supervisor.spawn(call.chat.acting(call.chat.turn.plan).ask(request))
        return ""

    async def narrate(call):
        *earlier, text = json.loads((hub.workspace.root / "narration").read_text())
        await call.chat.notify(Notice(text, earlier=tuple(earlier)))
        return ""

    async def show(call):
        await asyncio.sleep(0.2)  # time for the next message to overtake it
        return f"shown: {await hub.get(Bots).show(call.message.reply_to, call.args)}"

    async def topic(call):
        bots = hub.get(Bots)
        if not bots.can_make_topic(call.message.reply_to):
            return "no topics here"
        await bots.make_topic(call.message.reply_to, call.args, call.args.title())
        return "topic made"

    commands = (
        Command("ask", "Ask", ask),
        Command("narrate", "Narrate", narrate, group="Rare"),
        Command("show", "Show a chat", show, switches=True),
        Command("topic", "Open a topic", topic),
    )
    with hub.commands.using(*commands):
        yield
