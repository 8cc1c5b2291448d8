"""Joins voice to the engine."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from hub.api import Command, Hub, Stage
from hub.features.voice.engines import Engines
from hub.features.voice.hearing import Hearing
from hub.features.voice.speaking import Speaking


@asynccontextmanager
async def service(hub: Hub) -> AsyncIterator[None]:
    engines = Engines(hub.workspace, hub.launcher)
    hearing = Hearing(engines, hub.supervisor)
    speaking = Speaking(hub.workspace, engines)
    with (
        hub.hooks.prepare.using(hearing.prepare, order=Stage.TRANSCRIBE),
        hub.hooks.process.using(speaking.instruct),
        hub.hooks.settled.using(speaking.after_answer),
        hub.commands.using(Command("tts", "Choose when answers are spoken", speaking.command, group="Assistant")),
    ):
        yield
