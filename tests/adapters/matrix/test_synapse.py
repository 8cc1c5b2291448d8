"""The adapter against the real Synapse, with matrix-js-sdk as the owner."""

import asyncio
import getpass
import random
import re
import secrets
import shutil
import sys

import pytest

from tests.adapters.contract import test_crashes, test_files, test_inbound, test_requests
from tests.adapters.matrix import synapse
from tests.adapters.matrix.app import RealMatrix
from tests.adapters.rig import OWNER, REPEAT, paragraphs
from tests.emulators.events import until
from tests.hub.engine.warm import make_warm

pytestmark = pytest.mark.real_matrix


@pytest.fixture
async def talking(bot):
    """Started, and with a DM in which one message has been answered."""
    await bot.start()
    await bot.quiet()
    await until(lambda: bot.app.of_kind("reaction"))
    return bot


def rooms_of(bot):
    return synapse.call("GET", "joined_rooms", bot.app.token)["joined_rooms"]


def kept(bot, kind):
    (path,) = (bot.hub.home / "adapters/matrix").glob(f"{kind}-*.json")
    return path


@pytest.mark.parametrize(
    "test",
    [
        test_crashes.test_killed_before_a_message_is_stored,
        test_crashes.test_killed_during_a_turn_with_another_message_waiting,
        test_crashes.test_killed_during_a_download,
        test_files.test_files_reach_the_agent_under_safe_names_and_a_failed_download_is_tried_again,
        test_files.test_a_photo_and_a_voice_note_are_known_as_such,
        test_files.test_files_go_out_after_their_text_and_one_that_cannot_is_reported,
        test_inbound.test_an_edit_changes_a_waiting_message_and_never_reruns_one_unasked,
    ],
)
async def test_contract(bot, test):
    await test(bot)


@pytest.mark.parametrize(
    "test",
    [
        test_requests.test_a_request_that_a_crash_ended_loses_its_buttons,
        test_requests.test_typed_words_answer_the_request_on_screen,
        test_requests.test_choices_are_ticked_in_place,
    ],
)
async def test_contract_of_requests(probed, test):
    make_warm(probed.hub)
    await test(probed)


async def test_an_encrypted_dm_with_a_reply_and_a_thread(talking):
    bot = talking
    answer = await bot.ask("**héllo** <b> 🦀", "héllo")
    assert answer.raw["encrypted"]
    assert answer.raw["content"]["formatted_body"] == "got <strong>héllo</strong> &lt;b&gt; 🦀"

    bot.app.reply(OWNER, answer.message_id, "why?")
    await bot.heard("why?")
    assert bot.runs[1:] == ["In reply to:", "> got héllo <b> 🦀", "", "why?"]

    inside = await bot.ask("aside", related={"rel_type": "m.thread", "event_id": answer.message_id})
    assert inside.thread == answer.message_id
    assert not bot.hub.records(content="aside")

    bot.app.send({"body": "wave"}, "m.sticker")
    await bot.heard("a sticker")
    bot.app.send({"msgtype": "m.file", "body": "x", "url": "mxc://localhost/x", "info": "no object"})
    await bot.heard("a malformed message")
    (bot.hub.home / bot.config).chmod(0o600)
    assert "The token works" in (await asyncio.to_thread(bot.hub.cli, "doctor")).stdout


async def test_a_reply_to_a_file_brings_the_file(talking):
    bot = talking
    file = bot.app.document(OWNER, "notes.txt", b"the notes")
    bot.app.reply(OWNER, file, "and this?")
    await bot.heard("and this?")

    (reply,) = bot.hub.records(role="user", content="and this?")
    assert (bot.hub.home / "chats/default" / reply["files"][0]["path"]).read_bytes() == b"the notes"


async def test_a_number_chooses_as_a_reaction_a_reply_or_a_message(bot):
    make_warm(bot.hub)
    await bot.start()
    answers = {
        "one": lambda request: bot.press(request, "Allow"),
        "two": lambda request: bot.app.reply(OWNER, request.message_id, "1"),
        "three": lambda request: bot.dm("1"),
    }
    for number, (command, answer) in enumerate(answers.items(), 1):
        request = await test_requests.noted(bot, await bot.ask(f"run {command}", command))
        answer(request)
        await test_requests.edited(bot, request, "Allowed")
        await until(lambda number=number: bot.texts.count("allow") == number)  # or the next would join this turn


async def test_commands_are_typed_and_shown_with_an_exclamation_mark(talking):
    listing = (await talking.ask("!help", "Anything else")).text
    assert "!stop" in listing
    assert "/stop" not in listing


async def test_a_copy_of_an_encrypted_message_is_not_run_even_after_a_restart(talking):
    bot = talking
    token = bot.app.owner("token")
    original = bot.dm("once")
    await bot.heard("got once")
    await bot.quiet()  # by a later sync, so the one that brought the original has been saved
    await bot.stop()
    await bot.start()
    content = synapse.call("GET", f"rooms/{bot.app.room}/event/{original}", token)["content"]
    synapse.call("PUT", f"rooms/{bot.app.room}/send/m.room.encrypted/copy", token, **content)
    await bot.quiet()
    assert bot.runs == ["once"]


async def test_a_send_that_a_crash_left_in_doubt_arrives_once(talking):
    bot = talking
    bot.app.pass_next()
    bot.app.hold_next(after=True)
    await bot.call("notify", text=paragraphs(4, 5000))
    await bot.app.wait_for(lambda event: event.kind == "held")
    await test_crashes.restart(bot)

    assert re.findall(r"part\d", " ".join(bot.texts)) == ["part0", "part1", "part2", "part3"]
    assert not bot.count(REPEAT)


async def test_kills_at_random_moments_lose_nothing_and_repeat_nothing(talking):
    bot = talking
    chance = random.Random(17)
    sent = [f"m{number}" for number in range(8)]
    for number, text in enumerate(sent):
        bot.dm(text)
        await asyncio.sleep(chance.uniform(0, 0.3))
        if number % 2:
            bot.hub.kill()
            await bot.start()
    await bot.quiet()

    assert test_crashes.logged(bot) == sent
    ran = [line for line in bot.runs if line]
    assert ran == sorted(set(ran))
    answered = re.findall(r"\bm\d", " ".join(text for text in bot.texts if text.startswith("got")))
    assert answered == sorted(set(answered))


async def test_a_backlog_longer_than_a_sync_runs_in_order_and_a_restored_backup_runs_none_again(talking, tmp_path):
    bot = talking
    await bot.stop()
    shutil.copytree(bot.hub.home, tmp_path / "backup", ignore=shutil.ignore_patterns("*.sock"))
    sent = [f"m{number}" for number in range(25)]
    last = [bot.dm(text) for text in sent][-1]
    bot.app.edit(OWNER, bot.app.of_kind("reaction")[0].message_id, "an edit of an old one hides none of them")
    await bot.start()
    await bot.heard("m24")
    await bot.app.wait_for(lambda event: event.kind == "reaction" and event.message_id == last)
    assert [line for line in bot.runs if line] == sent

    await bot.stop()
    shutil.rmtree(bot.hub.home)
    shutil.copytree(tmp_path / "backup", bot.hub.home)
    await bot.start()
    await bot.quiet()
    assert [line for line in bot.runs if line] == sent


async def test_it_joins_only_the_owners_rooms_and_says_who_else_is_there(talking):
    bot = talking
    dm = bot.app.room
    stranger = synapse.register(f"stranger{secrets.token_hex(4)}")

    def as_from_a_lying_homeserver(value):
        if value.get("sender") == stranger["user_id"] and value.get("type") == "m.room.message":
            value["origin_server_ts"] = 2**53 - 1
        if "invite_state" in value:
            forged = {"type": "m.room.member", "sender": synapse.OWNER_ID, "content": {"membership": "invite"}}
            value["invite_state"]["events"] += [forged, forged | {"state_key": bot.app.bot_id}]
        return value

    bot.app.alter = as_from_a_lying_homeserver
    invited = [bot.app.bot_id, synapse.OWNER_ID]
    synapse.call("POST", "createRoom", stranger["access_token"], invite=invited)
    shared = bot.app.open_room(stranger["user_id"], encrypted=False)
    await bot.heard(f"Also in this room: {stranger['user_id']}")
    synapse.call("POST", f"rooms/{shared}/join", stranger["access_token"])
    bot.dm("not for the agent")
    await bot.ask("/chat shared", "Created")
    synapse.call("PUT", f"rooms/{shared}/send/m.room.message/1", stranger["access_token"], msgtype="m.text", body="hi")
    await bot.ask("in the open")

    bot.app.room = dm
    token = bot.app.owner("token")
    synapse.call("PUT", f"rooms/{dm}/send/m.room.message/1", token, msgtype="m.text", body="not encrypted")
    await bot.heard("came unencrypted")
    assert set(rooms_of(bot)) == {dm, shared}
    assert bot.runs == ["in the open"]

    synapse.call("POST", f"rooms/{dm}/leave", token)
    await until(lambda: rooms_of(bot) == [shared])
    bot.app.open_room()
    await bot.ask("a new DM")
    assert bot.hub.records(role="user", content="a new DM")


async def test_a_message_waits_for_its_key_through_a_crash_and_is_reported_if_none_comes(talking):
    bot = talking
    owner = bot.app.owner
    owner("withholdKeys", bot.app.room)
    late = bot.dm("late")
    await until(lambda: late in kept(bot, "rooms").read_text())
    bot.hub.kill()
    await bot.start()
    owner("releaseKeys", True)
    await bot.heard("got late")

    await bot.stop()
    bot.hurry(KEY_WAIT=0.5)
    await bot.start()
    owner("withholdKeys", bot.app.room)
    lost = bot.dm("lost")
    owner("releaseKeys", False)
    report = await bot.heard("key never came")
    assert report.raw["content"]["m.relates_to"]["m.in_reply_to"]["event_id"] == lost
    assert bot.runs == ["late"]


async def test_lost_keys_are_reported_and_only_the_password_cross_signs_a_new_device(bot, monkeypatch):
    from adapters.matrix.pairing import pair

    await bot.start()
    await bot.stop()
    kept(bot, "keys").unlink()
    await bot.start(connected=False)
    await bot.problem("keys that the bot does not hold")
    await bot.stop()

    identifier = {"type": "m.id.user", "user": bot.app.bot_id}
    login = synapse.call("POST", "login", type="m.login.password", identifier=identifier, password=synapse.PASSWORD)
    by_token = await asyncio.to_thread(bot.hub.cli, "pair", "matrix", "--token", "-", stdin=login["access_token"])
    assert "not cross-signed" in by_token.stderr
    assert "not cross-signed" in (await asyncio.to_thread(bot.hub.cli, "doctor", code=1)).stdout

    (bot.hub.home / bot.config).unlink()
    typed = iter([synapse.OWNER_ID, bot.app.config(OWNER)["apiBaseUrl"], bot.app.bot_id])
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    monkeypatch.setattr("builtins.input", lambda: next(typed))
    monkeypatch.setattr(getpass, "getpass", lambda _: synapse.PASSWORD)
    assert await asyncio.to_thread(pair, bot.hub.workspace) == "default"
    assert synapse.PASSWORD not in (bot.hub.home / bot.config).read_text()

    bot.dm("before the hub is up")
    await bot.start()
    await bot.heard("got before the hub is up")


async def test_an_outage_loses_nothing_and_a_reaction_stops_a_turn(bot):
    bot.hurry(MESSAGE_AFTER=0.1)
    await bot.start()
    bot.app.offline = True
    bot.dm("wait a")
    await bot.problem("503")
    bot.app.offline = False
    progress = await bot.app.wait_for(lambda event: "Stop" in event.buttons)
    assert progress.silent

    bot.press(progress, "Stop")
    await until(lambda: bot.hub.records(outcome="stopped"))


async def test_setup_connects_it_from_flags_alone(owner, bare_hub):
    async with RealMatrix(owner) as app:
        bare_hub.env["CLAWMINI_MATRIX_API_BASE_URL"] = synapse.URL
        flags = ["-y", "-a", "echo", "--bot", "matrix", "--owner", synapse.OWNER_ID, "--token", "-"]
        done = await asyncio.to_thread(bare_hub.cli, "--workspace", bare_hub.root, "setup", *flags, stdin=app.token)
        assert "connected to matrix" in done.stdout + done.stderr
        app.dm(OWNER, "hello there")
        await app.said("hello there")
