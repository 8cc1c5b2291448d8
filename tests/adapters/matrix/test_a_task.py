"""A task of many steps with the real Claude Code, as the owner's client shows it."""

import asyncio

import pytest

from tests.adapters.matrix.app import RealMatrix
from tests.day.phone import Phone
from tests.day.test_a_day import CALCULATOR, HELD, has_joined_a_turn
from tests.emulators.events import until
from tests.emulators.model import ModelServer
from tests.hub.drivers.test_end_to_end import CLIS

pytestmark = [pytest.mark.real_matrix, pytest.mark.timeout(400)]


@pytest.fixture
async def phone(owner, bare_hub):
    async with ModelServer() as model, RealMatrix(owner) as app:
        phone = Phone(bare_hub, app, model)
        bare_hub.env |= CLIS["claude"].environment(phone.home, model.url)
        bare_hub.env["CLAWMINI_MATRIX_API_BASE_URL"] = app.url
        (phone.home / ".gitconfig").write_text("[user]\nname = Mara\nemail = mara@example.org\n")
        phone.calc = phone.repository("calc", CALCULATOR)
        flags = ["--yes", "--agent", "claude", "--bot", "matrix", "--owner", owner.id, "--token", "-"]
        await asyncio.to_thread(bare_hub.cli, "--workspace", bare_hub.root, "setup", *flags, stdin=app.token)
        app.open_room()
        await phone.sees("Paired")
        yield phone
        print(phone.transcript())
        await asyncio.to_thread(bare_hub.cli, "down")


async def test_steer_approve_review_and_undo(phone):
    calc = phone.calc
    await phone.press(await phone.ask("/project", "project"), "calc", "calc")
    buzzes = len(phone.notifications)
    steps = "".join(f"[[run: echo {number} >> steps]]" for number in range(8))
    phone.type(f"{steps}[[run: sed -i 's/a - b/a + b/' calc.py]][[run: {HELD}]][[say: Fixed.]]")
    await until((calc / "started").exists, 90)
    steering = phone.type("also: [[run: clawmini-lite outside 'echo deployed']][[say: Both done.]]")
    await until(lambda: has_joined_a_turn(phone))
    (calc / "go").touch()
    request = await phone.sees("outside the sandbox")
    done = await phone.press(request, "Run it", "Both done.")
    assert "2 files, +9 −1" in done.text
    assert phone.notifications[buzzes:] == [request, done]
    await phone.app.wait_for(lambda event: (event.message_id, event.text) == (steering, "👌"))

    await phone.press(done, "Diff", "+    return a + b")
    await phone.press(done, "Undo", "ndo")
    await until(lambda: (calc / "calc.py").read_text() == CALCULATOR["calc.py"])
