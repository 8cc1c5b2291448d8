"""The adapter's files, as a person or another program leaves them."""

import asyncio
import json

from tests.adapters.rig import OWNER, STRANGER
from tests.emulators.events import until


async def test_a_broken_state_is_reported_and_never_overwritten(telegram):
    telegram.hub.write(telegram.state, '{"cursors": ')
    await telegram.start(connected=False)
    assert "state.json, line 1" in await telegram.problem(of="telegram")
    assert (telegram.hub.home / telegram.state).read_text() == '{"cursors": '

    (telegram.hub.home / telegram.state).unlink()
    await until(telegram.app.ready.is_set)
    await telegram.ask("mended")


async def test_a_chat_that_is_deleted_begins_anew(telegram):
    await telegram.start()
    await telegram.ask("a long first message " * 20 + "!")
    old_button = await telegram.ask("/chat other", "Created") and await telegram.ask("/chat", "(this one)")
    await asyncio.to_thread(telegram.hub.cli, "chats", "delete", "other")
    await telegram.ask("again")
    telegram.press(old_button, "default")

    await telegram.heard("out of date")
    assert telegram.count("got again") == 1 and telegram.hub.records("other", content="again")


async def test_an_edit_of_chat_id_outranks_an_earlier_switch(telegram):
    telegram.hurry(CONFIG_EVERY=0.1)
    await telegram.start()
    await telegram.ask("/chat work", "Created")
    telegram.app.ready.clear()
    telegram.configure(chatId="edited")
    await until(lambda: telegram.hub.read(telegram.state)["conversations"] == {"dm": "edited"})
    await telegram.ask("where am I")

    assert telegram.hub.records("edited", content="where am I")


async def test_after_a_change_of_owner_nothing_goes_to_the_last_one(telegram):
    await telegram.start()
    await telegram.ask("private", thread=telegram.app.open_thread(OWNER, "Diary"))
    telegram.app.users.add(STRANGER)
    telegram.configure(authorizedUserId=STRANGER)
    await until(lambda: telegram.hub.read(telegram.state)["ownerId"] == str(STRANGER))
    await telegram.call("notify", text="a reminder", chat="diary")
    telegram.dm("still me")
    telegram.app.dm(STRANGER, "mine now")

    assert (await telegram.heard("got mine now")).user_id == STRANGER
    assert [event.text for event in telegram.messages if event.user_id == OWNER] == ["got private"]


async def test_records_of_another_programs_making_are_shown_and_block_nothing(telegram):
    odd = [
        {"role": "robot", "content": "no id", "files": ["a"], "buttons": 3},
        {"id": 5, "content": 7, "replyTo": None},
    ]
    telegram.hub.write("chats/default/chat.jsonl", "".join(f"{json.dumps(r)}\n" for r in [{"id": "first"}, *odd]))
    telegram.hub.write(telegram.state, {"lastSyncedMessageId": "first"})
    await telegram.start()
    await telegram.quiet()

    assert telegram.texts == ["no id", "7"]
