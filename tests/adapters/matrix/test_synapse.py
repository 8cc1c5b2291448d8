"""What the adapter contract leaves out, against the real Synapse and with matrix-js-sdk as the owner."""

import asyncio
import random
import re
import shutil

import pytest

from tests.adapters.contract import test_crashes
from tests.adapters.matrix import synapse
from tests.adapters.rig import OWNER
from tests.emulators.events import until
from tests.emulators.proxy import PASSWORD, proxy_to

pytestmark = pytest.mark.real_matrix


def kept(bot, kind):
    (path,) = (bot.hub.home / "adapters/matrix").glob(f"{kind}-*.json")
    return path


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

    bot.app.send({"msgtype": "m.file", "body": "x", "url": "mxc://localhost/x", "info": "no object"})
    await bot.heard("a malformed message")

    bot.app.send({"msgtype": "m.key.verification.request", "body": "Your client can't verify.", "to": bot.app.bot_id})
    await bot.heard("can't compare emoji")
    bot.app.send({"msgtype": "dm.filament.gallery", "body": "a caption", "itemtypes": []})
    await bot.heard("that kind of message")
    await bot.heard("got a caption")
    assert "Your client can't verify." not in bot.runs


async def test_a_room_that_the_workspace_does_not_know_is_heard_again_and_repeats_nothing(talking):
    bot = talking
    await bot.ask("before")
    await bot.stop()
    kept(bot, "rooms").unlink()
    await bot.start()
    await bot.ask("after")
    assert bot.runs == ["before", "after"]
    assert bot.hub.records(content="after")


async def test_among_other_people_what_cannot_be_heard_is_still_reported(talking):
    bot = talking
    app = bot.app
    stranger = synapse.stranger()["user_id"]
    synapse.call("POST", f"rooms/{app.room}/invite", app.owner("token"), user_id=stranger)
    await app.wait_for(lambda event: event.kind == "company")
    synapse.send_plain(app.owner("token"), app.room, "in the DM")
    await bot.heard("came unencrypted")

    await bot.stop()
    bot.hurry(KEY_WAIT=0.5)
    await bot.start()
    app.owner("withholdKeys", app.open_room(stranger))
    bot.dm("!chat shared")
    app.owner("releaseKeys", False)
    await bot.heard("key never came")
    await bot.ask("!chat shared", "Created")


async def test_commands_are_typed_and_shown_with_an_exclamation_mark(talking):
    listing = (await talking.ask("!help", "Anything else")).text
    assert "!stop" in listing
    assert "/stop" not in listing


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
    await bot.ask("sent again")
    assert bot.runs == ["late", "sent again"]


@pytest.mark.parametrize("scheme", ["http://", "socks5://"])
async def test_everything_goes_through_the_proxy(bot, deaf, scheme):
    bot.hub.agent("cat clawmini-files/a.txt")
    async with proxy_to(bot.app.url) as address:
        bot.configure(apiBaseUrl=f"http://{deaf}", proxy=scheme + address)
        await bot.start()
        bot.app.document(OWNER, "a.txt", f"fetched with {PASSWORD}".encode())
        assert (await bot.heard("fetched with")).text == "fetched with [redacted]"
