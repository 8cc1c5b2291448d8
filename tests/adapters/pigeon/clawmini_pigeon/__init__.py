"""An example adapter. Pigeon is a made-up chat service: plain text, files and buttons, over JSON and long polls."""

import asyncio
import base64
from contextlib import asynccontextmanager
from datetime import datetime

import httpx

from adapters.core.bridge import serve
from adapters.core.checks import check_login
from adapters.core.errors import Misconfigured, Refused, TryAgain
from adapters.core.messages import Attachment, Received, Upload
from adapters.core.platform import Limits
from adapters.markdown import Dialect, Piece
from adapters.markdown.runs import plain

LENGTH = 3000


def service(hub):
    return serve(hub, "pigeon", Pigeon)


def check(workspace):
    return check_login(workspace, "pigeon", Pigeon)


class Pigeon:
    dialect = Dialect(lambda runs: Piece(plain(runs), plain(runs)), lambda piece: LENGTH - len(piece.plain), LENGTH)
    limits = Limits(upload_bytes=5 << 20, download_bytes=5 << 20, split_length=2000, typing_seconds=5, edit_seconds=2)

    def __init__(self, config):
        self._config = config

    @asynccontextmanager
    async def connect(self):
        headers = {"Authorization": f"Bearer {self._config.bot_token.get_secret_value()}"}
        async with httpx.AsyncClient(base_url=self._config.api_base_url, headers=headers, timeout=30) as self._http:
            yield await self._call("me")

    async def receive(self, inbox):
        wait = 0
        while True:
            for item in await self._call("poll", after=int(inbox.position("inbox") or 0), wait=wait):
                if (received := _read(item)).sent_at >= inbox.since:
                    await inbox.accept(received)
                await inbox.advance("inbox", str(item["number"]))
            await inbox.alive()
            wait = 20

    async def send(self, conversation, message):
        return await self._call("send", to=self._config.authorized_user_id, **await _written(message))

    async def edit(self, conversation, message_id, message):
        await self._call("edit", id=message_id, **await _written(message))

    async def delete(self, conversation, message_id):
        await self._call("delete", id=message_id)

    async def react(self, conversation, message_id):
        await self._call("reaction", id=message_id)

    async def typing(self, conversation):
        await self._call("typing")

    async def download(self, ref, target):
        await asyncio.to_thread(target.write_bytes, base64.b64decode(await self._call("download", id=ref)))

    async def set_menu(self, items):
        await self._call("menu", names=[item.name for item in items])

    async def _call(self, method, **body):
        """Every failure becomes the error that tells the core what to do next."""
        try:
            answer = await self._http.post(method, json=body)
        except httpx.TransportError as error:
            raise TryAgain("Pigeon is not answering", maybe_done=not isinstance(error, httpx.ConnectError)) from error
        if answer.status_code == 401:
            raise Misconfigured('Pigeon rejected the token. Put a new one in "botToken".')
        if answer.status_code == 429 or answer.is_server_error:
            raise TryAgain(f"Pigeon answered {answer.status_code}", after=float(answer.headers.get("Retry-After", 0)))
        if answer.is_error:
            raise Refused(answer.text)
        return answer.json()


def _read(item):
    files = tuple(Attachment(file["id"], file["name"], file["mime"], file["size"]) for file in item["files"])
    kind = "action" if item["pressed"] else "message"
    return Received(
        item["id"], item["from"], item["text"], datetime.fromisoformat(item["at"]), kind=kind, attachments=files
    )


async def _written(message):
    body, extras = message.body, {"silent": message.silent, "buttons": {key.label: key.data for key in message.keys}}
    if isinstance(body, Upload):
        data = base64.b64encode(await asyncio.to_thread(body.path.read_bytes)).decode()
        return extras | {"text": body.caption, "files": {body.name: data}}
    return extras | {"text": body.plain, "files": {}}
