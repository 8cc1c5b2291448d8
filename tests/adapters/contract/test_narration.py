"""Short narration comes folded under what it led up to."""

import json

from tests.adapters.rig import paragraphs


async def narrated(bot, *passages):
    (bot.hub.root / "narration").write_text(json.dumps(passages))
    await bot.start()
    bot.dm("/narrate")
    await bot.heard("Along the way")
    await bot.quiet()
    return bot.messages


async def test_one_message_has_the_answer_and_then_the_narration(probed):
    [message] = await narrated(probed, "I read <main.py>.", "I ran **it** || true.", "It works.", "Done.")
    assert message.text.startswith("It works.\n\nDone.\n\nAlong the way:")
    assert "I read <main.py>." in message.text
    assert "I ran it || true." in message.text
    if probed.app.name == "telegram":
        assert "expandable_blockquote" in [entity["type"] for entity in message.entities]
    if probed.app.name == "discord":
        assert "-# ||I read" in message.raw["content"]


async def test_much_narration_causes_no_second_notification_and_no_file(probed):
    steps = [f"Step {number} of the work went well." for number in range(500)]
    answer, narration = await narrated(probed, *steps, paragraphs(1, 1500), "Done.")
    assert answer.text.endswith("Done.")
    assert narration.silent or probed.lacks("silence")
    assert "Step 499 " in narration.text
    assert not narration.files
