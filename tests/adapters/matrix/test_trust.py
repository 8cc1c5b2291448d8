"""Only the owner's own sessions are heard and given keys, whatever the homeserver says."""

import asyncio
import secrets
from contextlib import ExitStack

import pytest

from tests.adapters.contract.test_requests import edited, noted
from tests.adapters.matrix import synapse
from tests.adapters.matrix.app import RealMatrix
from tests.adapters.matrix.terminal import pairing
from tests.adapters.rig import OWNER, Bot
from tests.emulators.events import until
from tests.hub.engine.warm import make_warm

pytestmark = pytest.mark.real_matrix


@pytest.fixture
def log_in(matrix_owner, tmp_path):
    """Opens a session of an account that no other test uses."""
    name = f"mara{secrets.token_hex(4)}"
    synapse.register(name)
    with ExitStack() as sessions:
        yield lambda cross_signing: sessions.enter_context(synapse.session(tmp_path, name, cross_signing))


def write_from(session, bot, text):
    session("send", bot.app.room, "m.room.message", {"msgtype": "m.text", "body": text})


def devices_given_keys(app):
    """From now on, the devices that the bot opens an Olm session with."""
    devices = set()

    def watch(value):
        devices.update(value.get("one_time_keys", {}).get(app.owner.id, ()))
        return value

    app.alter = watch
    return devices


async def test_a_new_session_counts_once_verified_and_a_new_identity_once_paired(log_in, hub):
    first = log_in(cross_signing=True)
    async with RealMatrix(first, hub) as app:
        bot = Bot(hub, app)
        bot.hurry(CONFIG_EVERY=0.1)
        given_keys = devices_given_keys(app)
        await bot.start()
        second = log_in(cross_signing=False)
        write_from(second, bot, "not verified")
        assert not (await bot.heard("a session that I don't trust")).raw["encrypted"]
        await bot.quiet()
        assert given_keys == {first("device")}

        first("verify", second("device"))
        write_from(second, bot, "verified")
        await bot.heard("got verified")
        assert given_keys == {first("device"), second("device")}

        first("resetIdentity")
        await bot.heard("Your Matrix identity is not the one")
        await bot.ask("with a new identity", "This was not run. Your Matrix identity")
        await bot.call("notify", text="held back")
        await bot.problem("identity")
        assert "identity is not the one" in (await asyncio.to_thread(hub.cli, "doctor", code=1)).stdout
        assert "keeps to your earlier keys" in (await asyncio.to_thread(hub.cli, "pair", "matrix", "--yes")).stderr
        await bot.ask("still with a new identity", "This was not run")
        assert not bot.count("held back")

        async with pairing(hub) as terminal:
            await terminal.answer("saved login): ", "")
            await terminal.answer("[y/N] ", "y")
        await bot.heard("held back")
        await bot.ask("paired again")
        assert bot.runs == ["verified", "paired again"]
        hub.close()


async def test_without_cross_signing_only_the_sessions_that_were_there_first_are_heard(log_in, hub):
    async with RealMatrix(log_in(cross_signing=False), hub) as app:
        bot = Bot(hub, app)
        await bot.start()
        await bot.stop()
        write_from(log_in(cross_signing=False), bot, "from a later session")
        await bot.start()
        await bot.heard("a session that I don't trust")
        await bot.ask("from the first")
        assert bot.runs == ["from the first"]
        hub.close()


async def test_a_signing_key_that_the_pinned_key_did_not_sign_vouches_for_nothing(talking):
    bot = talking

    def unsigned(value):
        return value | {"signatures": {}} if value.get("usage") == ["self_signing"] else value

    await bot.stop()
    bot.app.alter = unsigned
    await bot.start()
    await bot.ask("by a forged chain", "a session that I don't trust")
    assert not bot.runs


async def test_plain_text_is_not_run_even_in_a_room_without_encryption(talking):
    bot = talking
    synapse.send_plain(bot.app.owner("token"), bot.app.room, "in the DM")
    await bot.heard("came unencrypted")
    room = bot.app.open_room(encrypted=False)
    await bot.ask("in a plain room", "came unencrypted")

    bot.app.owner("encrypt", room)
    await bot.ask("now that it is encrypted")
    assert bot.runs == ["now that it is encrypted"]


async def test_a_reaction_allows_nothing_and_a_number_does(bot):
    make_warm(bot.hub)
    await bot.start()
    request = await noted(bot, await bot.ask("run one", "one"))
    assert request.raw["content"]["body"].endswith("\nReply to this message with the number.")
    bot.app.react(request.message_id, request.buttons["Allow"])
    await bot.heard("could forge a reaction")
    await bot.ask("!chat", "waiting for you")

    bot.dm("1")
    await edited(bot, request, "Allowed")


async def test_with_a_trusted_homeserver_reactions_choose_and_plain_rooms_work(bot):
    make_warm(bot.hub)
    bot.configure(trustHomeserver=True)
    await bot.start()
    synapse.send_plain(bot.app.owner("token"), bot.app.room, "in the encrypted DM")
    await bot.heard("came unencrypted")
    bot.app.open_room(encrypted=False)
    request = await bot.ask("run one", "one")
    assert not request.raw["encrypted"]

    offered = await bot.app.wait_for(lambda event: event.kind == "reaction" and event.message_id == request.message_id)
    bot.app.react(request.message_id, offered.text)
    await edited(bot, request, "Allowed")


async def test_an_encrypted_message_runs_once_under_any_id_and_in_any_thread(talking):
    bot = talking
    app = bot.app
    token = app.owner("token")
    original = bot.dm("once")
    answer = await bot.heard("got once")
    await bot.stop()
    await bot.start()
    content = synapse.call("GET", f"rooms/{app.room}/event/{original}", token)["content"]
    synapse.call("PUT", f"rooms/{app.room}/send/m.room.encrypted/copy", token, **content)
    app.redeliver(original)
    app._repeats[app.room][0]["content"]["m.relates_to"] = {"rel_type": "m.thread", "event_id": answer.message_id}
    await bot.quiet()
    assert bot.runs == ["once"]
    assert [path.name for path in bot.hub.workspace.chats.iterdir()] == ["default"]


async def test_it_joins_only_the_owners_rooms_and_says_who_else_is_there(talking):
    bot = talking
    app = bot.app
    dm = app.room
    stranger = synapse.stranger()

    def as_from_a_lying_homeserver(value):
        if value.get("sender") == stranger["user_id"] and value.get("type") == "m.room.message":
            value["origin_server_ts"] = 2**53 - 1
        if "invite_state" in value:
            forged = {"type": "m.room.member", "sender": app.owner.id, "content": {"membership": "invite"}}
            value["invite_state"]["events"] += [forged, forged | {"state_key": app.bot_id}]
        return value

    def rooms():
        return set(synapse.call("GET", "joined_rooms", app.token)["joined_rooms"])

    app.alter = as_from_a_lying_homeserver
    synapse.room_of(stranger, app.bot_id)
    shared = app.open_room(stranger["user_id"])
    await app.wait_for(lambda event: event.kind == "company" and stranger["user_id"] in event.text)
    synapse.call("POST", f"rooms/{shared}/join", stranger["access_token"])
    bot.dm("not for the agent")
    await bot.ask("/chat shared", "Created")
    synapse.send_plain(stranger["access_token"], shared, "hi")
    await bot.ask("in the open")
    assert rooms() == {dm, shared}
    assert bot.runs == ["in the open"]

    synapse.call("POST", f"rooms/{dm}/leave", app.owner("token"))
    await until(lambda: rooms() == {shared})
    app.open_room()
    app.dm(OWNER, "a new DM")
    await bot.stored("a new DM")
