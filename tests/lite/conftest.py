"""The exported file, run outside the checkout with no site packages, against a server that records what it gets."""

import asyncio
import os
import sys

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from agent_api.export import source

PYTHON = os.environ.get("LITE_PYTHON", sys.executable)  # set it to try the oldest that is supported


class Recorder:
    def __init__(self, folder):
        self.folder, self.requests, self.answer, self.status = folder, [], {"output": ""}, 200
        self.waiting, self.hung_up = asyncio.Event(), asyncio.Event()

    async def handle(self, request):
        assert request.headers["Authorization"] == "Bearer the-token"
        if request.path == "/reply":
            body = [(part.filename, bytes(await part.read())) async for part in await request.multipart()]
        else:
            body = await request.json()
        self.requests.append((request.path, body))
        if request.path == "/subagents/wait":
            self.waiting.set()
            try:
                await asyncio.Future()
            finally:
                self.hung_up.set()
        return web.json_response(self.answer, status=self.status)

    async def start(self, *args, **env):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.PIPE)
        env = {"CLAW_API_URL": self.url, "CLAW_API_TOKEN": "the-token", "LC_ALL": "C"} | env
        return await asyncio.create_subprocess_exec(
            PYTHON, "-I", "-S", self.folder.parent / "clawmini-lite", *args, cwd=self.folder, env=env, **pipes
        )

    async def run(self, *args, stdin=b"", **env):
        process = await self.start(*args, **env)
        out, err = await process.communicate(stdin)
        return process.returncode, out.decode(), err.decode()


@pytest.fixture
async def lite(tmp_path):
    (tmp_path / "clawmini-lite").write_bytes(source())
    recorder = Recorder(tmp_path / "work")
    recorder.folder.mkdir()
    app = web.Application(client_max_size=1 << 26)
    app.router.add_post("/{route:.*}", recorder.handle)
    async with TestServer(app) as server:
        recorder.url = str(server.make_url(""))
        yield recorder
