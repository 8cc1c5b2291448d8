"""Joins voice to the engine."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from hub.engine.command_table import Command
from hub.engine.hooks import Stage
from hub.engine.hub import Hub
from hub.features.voice.engines import Engines
from hub.features.voice.hearing import Hearing
from hub.features.voice.speaking import Speaking


@asynccontextmanager
async def service(hub: Hub) -> AsyncIterator[None]:
    engines = Engines(hub.workspace, hub.launcher)
    hearing, speaking = Hearing(engines), Speaking(hub.workspace, engines)
    with (
        hub.hooks.prepare.using(hearing.prepare, order=Stage.TRANSCRIBE),
        hub.hooks.process.using(speaking.instruct),
        hub.hooks.finished.using(speaking.finished),
        hub.commands.using(Command("tts", "Choose when answers are spoken", speaking.command)),
    ):
        yield
