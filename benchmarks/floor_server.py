"""The least that a hub on asyncio and aiohttp must do for a turn: three syncs off the event loop, and a child."""

import asyncio
import json
import os
from pathlib import Path

from aiohttp import web

from hub.workspace.files import write_bytes
from hub.workspace.paths import SOCKET


def append(data):
    with open("log", "ab", buffering=0) as log:
        log.write(data)
        os.fsync(log.fileno())


async def turn(request):
    await asyncio.to_thread(append, await request.read())
    await asyncio.to_thread(write_bytes, Path("checkpoint"), b"x" * 300)
    pipes = dict.fromkeys(("stdout", "stderr"), asyncio.subprocess.PIPE)
    output, _ = await (await asyncio.create_subprocess_shell("echo hi", **pipes)).communicate()
    await asyncio.to_thread(append, output)
    return web.Response(text=f"{json.dumps({'result': output.decode()})}\n{json.dumps({'done': True})}\n")


def serve():
    app = web.Application()
    app.router.add_post("/send", turn)
    web.run_app(app, path=SOCKET, print=None)
