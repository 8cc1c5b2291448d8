"""Pairing, `setup` and `doctor`, against the real Synapse."""

import asyncio
import re

import pytest

from tests.adapters.matrix import synapse
from tests.adapters.matrix.app import RealMatrix
from tests.adapters.matrix.terminal import pairing
from tests.adapters.rig import OWNER, Bot

pytestmark = pytest.mark.real_matrix


async def test_the_owner_is_whoever_invites_the_bot_and_can_read_its_code(owner, hub):
    async with RealMatrix(owner) as app:
        bot = Bot(hub, app)
        (hub.home / bot.config).unlink()
        async with pairing(hub) as terminal:
            await terminal.answer("homeserver: ", app.url)
            await terminal.answer("user name: ", app.bot_id)
            await terminal.answer("hidden): ", synapse.PASSWORD)
            await terminal.shows("start a chat with")
            synapse.room_of(synapse.stranger(), app.bot_id)
            await terminal.shows("waits for another invitation")
            app.open_room()
            await terminal.answer("is not you): ", "")
            await terminal.shows("waits for another invitation")
            await bot.heard("To pair")
            app.open_room()
            app.dm(OWNER, "an app opens a DM with its first message")
            code = await bot.heard("To pair", since=len(app.events))
            await terminal.answer("is not you): ", "wrong")
            await terminal.answer("is not you): ", re.search(r"\d{6}", code.text)[0])
        assert code.raw["encrypted"]
        assert hub.read(bot.config)["authorizedUserId"] == owner.id
        assert synapse.PASSWORD not in (hub.home / bot.config).read_text() + terminal.shown
        assert synapse.call("GET", "joined_rooms", app.token)["joined_rooms"] == [app.room]

        bot.dm("before the hub is up")
        await bot.start()
        await bot.heard("got before the hub is up")
        await bot.heard("Try !help")
        assert bot.runs == ["before the hub is up"]
        assert hub.records(content="before the hub is up")
        hub.close()


async def test_setup_connects_it_from_flags_alone_and_doctor_agrees(owner, bare_hub):
    async with RealMatrix(owner) as app:
        bare_hub.env["CLAWMINI_MATRIX_API_BASE_URL"] = app.url
        flags = ["-y", "-a", "echo", "--bot", "matrix", "--owner", owner.id, "--token", "-"]
        done = await asyncio.to_thread(bare_hub.cli, "--workspace", bare_hub.root, "setup", *flags, stdin=app.token)
        assert "connected to matrix" in done.stdout + done.stderr
        app.open_room()
        app.dm(OWNER, "hello there")
        await app.said("Paired!")
        await app.said("hello there")
        assert "The token works" in (await asyncio.to_thread(bare_hub.cli, "doctor")).stdout
        await asyncio.to_thread(bare_hub.cli, "down")


async def test_lost_keys_are_reported_and_only_the_password_cross_signs_a_new_device(bot):
    (keys,) = (bot.hub.home / "adapters/matrix").glob("keys-*.json")
    keys.unlink()
    await bot.start(connected=False)
    await bot.problem("keys that the bot does not hold")
    await bot.stop()

    identifier = {"type": "m.id.user", "user": bot.app.bot_id}
    login = synapse.call("POST", "login", type="m.login.password", identifier=identifier, password=synapse.PASSWORD)
    by_token = await asyncio.to_thread(bot.hub.cli, "pair", "matrix", "--token", "-", stdin=login["access_token"])
    assert "not cross-signed" in by_token.stderr
    assert "not cross-signed" in (await asyncio.to_thread(bot.hub.cli, "doctor", code=1)).stdout

    async with pairing(bot.hub) as terminal:
        await terminal.answer("saved login): ", bot.app.bot_id)
        await terminal.answer("hidden): ", synapse.PASSWORD)
    await bot.start()
    await bot.heard("Paired!")
    await bot.ask("with the new device")
