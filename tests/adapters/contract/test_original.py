"""A workspace as the original clawmini leaves it."""

import json

import pytest


def write_original_log(hub):
    records = []
    for number in range(3):
        answer = {"content": f"answer {number}\n", "stdout": "", "stderr": "", "command": "echo", "exitCode": 0}
        records += [{"id": f"q{number}", "role": "user", "content": f"question {number}"}]
        records += [{"id": f"a{number}", "messageId": f"q{number}", "role": "log"} | answer]
    hub.write("chats/default/chat.jsonl", "".join(json.dumps(record) + "\n" for record in records))


@pytest.mark.parametrize(("last", "sent"), [("a0", ["answer 1", "answer 2"]), ("not in the log", [])])
async def test_the_originals_state_resumes_after_its_record(bot, last, sent):
    write_original_log(bot.hub)
    bot.hub.write(bot.state, {"lastSyncedMessageId": last, "theirs": 1})
    bot.dm("the original answered this")
    await bot.start()
    await bot.quiet()
    await bot.stop()

    assert bot.texts == sent and not bot.runs
    state = bot.hub.read(bot.state)
    assert (state["lastSyncedMessageId"], state["theirs"]) == (bot.hub.records()[-1]["id"], 1)
