"""A task of many steps through Slack, where no message is silent and commands start with `!`."""

import re

import pytest

from tests.adapters.rig import OWNER
from tests.day.phone import new_phone
from tests.day.test_a_day import CALCULATOR, HELD, has_joined_a_turn
from tests.emulators.events import until
from tests.emulators.slack import FakeSlack
from tests.hub.drivers.test_end_to_end import CLIS

pytestmark = pytest.mark.real_cli


@pytest.fixture
async def phone():
    async with new_phone(CLIS["claude"], emulator=FakeSlack) as phone:
        yield phone
        print(phone.transcript())


async def test_approve_steer_review_and_undo_in_a_projects_thread(phone):
    calc = phone.repository("calc", CALCULATOR)
    await phone.set_up(CLIS["claude"])
    opened = await phone.ask("!project calc", "Opened")
    thread = (await phone.press(opened, "its own", "this message's thread")).message_id
    await phone.sees("is back in the chat")
    before = len(phone.notifications)

    phone.app.dm(OWNER, "!plan [[say: I would fix the sign.]]", thread=thread)
    plan = await phone.sees("I would fix the sign.")
    phone.model.default_script = f"[[run: sed -i 's/a - b/a + b/' calc.py]][[run: {HELD}]][[say: Fixed.]]"
    phone.tap(plan, "Approve")
    await until((calc / "started").exists, 60)
    phone.app.dm(OWNER, "[[run: clawmini-lite outside 'echo notes > NOTES']][[say: Both done.]]", thread=thread)
    await until(lambda: has_joined_a_turn(phone))
    (calc / "go").touch()
    request = await phone.sees("outside the sandbox")
    done = await phone.press(request, "Run it", "Both done.")
    diff = await phone.press(done, "Diff", "+    return a + b")
    undone = await phone.press(done, "Undo", "Undone")
    assert (calc / "calc.py").read_text() == CALCULATOR["calc.py"]

    sent = phone.notifications[before:]
    assert [each for each in sent if list(each.buttons) != ["Stop"]] == [plan, request, done, diff, undone]
    assert {each.thread for each in sent} == {thread}

    await phone.ask("!help all", "!undo")
    await phone.ask("!skills", "• !")
    assert re.findall(r"(?m)^• /\w+", phone.transcript()) == []
