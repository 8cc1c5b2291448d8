"""Everything that an agent says to the owner arrives: once, in order, and without its reasoning."""

import asyncio

import pytest

from hub.drivers.contract import Next, Passage, Tool
from tests.emulators.model import HELLO, NARRATION, THOUGHT, call
from tests.hub.drivers.rig import Owner

ANSWER = "The leak is in the cache: «clé» 🚀 is never evicted."
PLAN = "\n".join(f"{number}. Do step {number} of the plan, with care." for number in range(1, 16))
OPTIONS = [{"label": "Yes", "description": "go on"}, {"label": "No", "description": "stop"}]
PICTURE = bytes.fromhex(
    "89504e470d0a1a0a0000000d4948445200000001000000010802000000907753de"
    "0000000c49444154789c63f8cfc0000003010100c9fe92ef0000000049454e44ae426082"
)


def outline(owner):
    """The passages, with "tool" where a tool started."""
    shown = [event for event in owner.events if isinstance(event, Passage | Tool)]
    return [getattr(event, "text", "tool") for event in shown]


async def test_an_answer_before_a_last_tool(rig):
    owner = Owner(allow=True)
    result = await rig.turn(f"[[run: echo a]][[text: {ANSWER}]][[run: echo b]][[say: Noted.]]", owner=owner)
    assert outline(owner) == [NARRATION, "tool", ANSWER, "tool", "Noted."]
    assert owner.text == f"{NARRATION}\n\n{ANSWER}\n\nNoted."
    assert THOUGHT not in owner.text
    assert result.text == "Noted."


async def test_an_answer_before_a_last_tool_and_silence(rig):
    owner = Owner(allow=True)
    result = await rig.turn(f"[[text: {ANSWER}]][[run: echo a]][[think]][[nothing]]", owner=owner)
    assert outline(owner) == [ANSWER, "tool"]
    assert result.text == ANSWER
    assert result.failure is None


@pytest.mark.real_cli
async def test_several_blocks_and_several_calls_in_one_response(rig):
    owner = Owner(allow=True)
    await rig.turn("[[text: One.]][[text: Two.]][[run: echo a]][[and]][[run: echo b]][[say: Three.]]", owner=owner)
    assert "\n\n".join(outline(owner)) == "One.\n\nTwo.\n\ntool\n\ntool\n\nThree."


@pytest.mark.clis("claude", "codex", "gemini", "opencode")
async def test_a_plan_comes_before_its_approval(rig):
    owner = Owner(allow=True)
    await rig.turn(f"[[text: {PLAN}]]" + rig.cli.run("touch made.txt"), owner=owner)
    assert owner.read_before_request == [PLAN]


@pytest.mark.clis("claude", "codex")
async def test_a_plan_comes_before_its_question(rig):
    asked = {"question": "Proceed?", "header": "Plan", "options": OPTIONS}
    asking = call("request_user_input", {"questions": [asked | {"id": "plan"}]})
    if rig.cli.name == "claude":
        asking = call("AskUserQuestion", {"questions": [asked | {"multiSelect": False}]})
    owner = Owner(choice="Yes")
    await rig.turn(f"[[text: {PLAN}]]" + asking, owner=owner)
    assert owner.read_before_request == [PLAN]


@pytest.mark.real_cli
@pytest.mark.clis("pi")
async def test_a_plan_comes_before_an_extensions_question(rig):
    rig.cli.extend(rig.home, 'pi.on("tool_call", async (_, { ui }) => void (await ui.confirm("Proceed?", "")));')
    owner = Owner(choice="Yes")
    await rig.turn(f"[[text: {PLAN}]][[run: echo a]]", owner=owner)
    assert owner.read_before_request == [PLAN]


async def test_think_tags(rig):
    owner = Owner(allow=True)
    answer = "Use `<think>` for it."
    script = f"[[text: <think>Secret.</think>]][[run: echo a]][[say: <thinking>\nSecret.\n</thinking>\n\n{answer}]]"
    result = await rig.turn(script, owner=owner)
    assert owner.text == answer
    assert owner.passages == [answer]
    assert result.text == answer
    assert (await rig.turn("[[say: <think>Secret, and never closed]]")).text == ""


@pytest.mark.real_cli
@pytest.mark.parametrize("ending", ["interrupt", "close"])
async def test_unfinished_text_arrives_when_the_turn_or_the_process_is_stopped(rig, ending):
    owner = Owner()
    running = asyncio.create_task(rig.turn("[[slow]]", owner=owner))
    await owner.sees_text()
    await getattr(rig.conversation, ending)()
    result = await running
    assert result.text.startswith("tick")
    assert owner.passages == [result.text]


async def test_an_api_error_is_no_passage(rig):
    owner = Owner(allow=True)
    result = await rig.turn(f"[[text: {ANSWER}]][[run: echo a]][[400: Scripted refusal]]", owner=owner)
    assert "Scripted refusal" in result.failure.reason
    assert result.failure.next is not Next.NEW_SESSION
    assert owner.passages == [ANSWER]
    assert result.text == ANSWER


@pytest.mark.clis("claude", "codex", "opencode", "pi")
async def test_a_response_that_is_retried_arrives_once(rig):
    owner = Owner()
    await rig.turn(f"[[drop: The leak is]][[say: {ANSWER}]]", owner=owner)
    assert owner.passages == [ANSWER]


@pytest.mark.clis("gemini")
async def test_a_response_that_breaks_off_for_good_arrives(rig):
    result = await rig.turn(f"[[drop: The leak is]][[say: {ANSWER}]]")
    assert result.failure.next is Next.RETRY
    assert result.text == "The leak is"


@pytest.mark.real_cli
@pytest.mark.clis("claude", "codex")
async def test_a_finished_block_outlives_the_break_of_its_response(rig):
    """These two keep it in the history, and the model goes on from there."""
    owner = Owner()
    rig.model.default_script = "[[say: Rest.]]"
    await rig.turn("[[drop: Kept.]][[drop: Lost]][[say]]", owner=owner)
    assert "\n\n".join(owner.passages) == "Kept.\n\nRest."


@pytest.mark.real_cli
async def test_text_that_reaches_the_limit_on_tokens_arrives(rig):
    owner = Owner()
    rig.model.default_script = "[[say: che.]]"
    await rig.turn("[[cut: It is the ca]]", owner=owner)
    assert owner.passages == ["It is the cache." if rig.cli.name == "claude" else "It is the ca"]


@pytest.mark.clis("claude")
async def test_a_sub_agents_text_is_no_passage(rig):
    rig.model.default_script = "[[text: Inner.]][[run: echo inner]][[say: Inner report.]]"
    owner = Owner(allow=True)
    await rig.turn(call("Agent", {"description": "Look", "prompt": "Look."}) + "[[say: Outer.]]", owner=owner)
    assert "Bash: echo inner" in owner.tools
    assert owner.passages == [NARRATION, "Outer."]


@pytest.mark.clis("claude")
async def test_a_commands_output_is_the_answer(rig):
    assert "Context Usage" in (await rig.turn("/context")).text


@pytest.mark.real_cli
@pytest.mark.clis("codex", "gemini", "opencode", "pi")
async def test_a_refused_picture_calls_for_a_new_session(rig):
    (rig.directory / "a.png").write_bytes(PICTURE)
    rig.model.refuses_pictures = True
    for prompt in (rig.cli.view(rig.directory / "a.png"), "[[say]]"):  # the second shows that it would recur
        failure = (await rig.turn(prompt)).failure
        assert failure.next is Next.NEW_SESSION
        assert "picture" in failure.reason


@pytest.mark.real_cli
@pytest.mark.clis("claude")
async def test_claude_removes_a_refused_picture_by_itself(rig):
    (rig.directory / "a.png").write_bytes(PICTURE)
    rig.model.refuses_pictures = True
    assert (await rig.turn(rig.cli.view(rig.directory / "a.png"))).failure is None
    assert any(request.has_picture for request in rig.model.requests)
    assert (await rig.turn("[[say]]")).text.startswith(HELLO)


@pytest.mark.real_cli
@pytest.mark.parametrize(
    "said",
    ["The request body is not valid JSON: no low surrogate in string", "Your input exceeds the context window."],
    ids=["broken", "long"],
)
async def test_a_refused_history_calls_for_a_new_session(rig, said):
    await rig.turn("MSG-one")
    rig.model.refused_text["MSG-one"] = said
    assert (await rig.turn("MSG-two")).failure.next is Next.NEW_SESSION
