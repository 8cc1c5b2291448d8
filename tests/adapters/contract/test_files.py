"""Files, in and out."""

import asyncio
import json
import re
from pathlib import Path

import pytest

from tests.adapters.rig import OWNER


def attached(bot):
    return [Path(found[1]) for line in bot.runs if (found := re.match("Attached file: (.*)", line))]


async def test_files_reach_the_agent_under_safe_names_and_a_failed_download_is_tried_again(bot):
    await bot.start()
    bot.app.failing_downloads = 2
    for data, name in ((b"first", "report.txt"), (b"second", "report.txt"), (b"third", "../../up $(x).txt")):
        bot.app.document(OWNER, name, data, text=f"the {data.decode()} caption")
    await bot.quiet()

    assert [path.read_bytes() for path in attached(bot)] == [b"first", b"second", b"third"]
    assert {path.parent for path in attached(bot)} == {bot.hub.root / "clawmini-files"}
    assert bot.runs[0] == "the first caption"


@pytest.mark.needs("photo", "voice")
async def test_a_photo_and_a_voice_note_are_known_as_such(bot):
    await bot.start()
    bot.app.photo(OWNER, b"full size")
    bot.app.voice(OWNER, b"OggS")
    await bot.quiet()

    photo, note = (record["files"][0] for record in bot.hub.records(role="user")[:2])
    assert (photo["mime"], photo["voice"], note["voice"]) == ("image/jpeg", False, True)
    assert attached(bot)[0].read_bytes() == b"full size"


async def test_files_go_out_after_their_text_and_one_that_cannot_is_reported(bot):
    await bot.start()
    await bot.quiet()
    await bot.stop()
    folder = bot.hub.home / "chats/default"
    for name in ("chart.png", "answer.ogg", "huge.bin"):
        (folder / name).write_bytes(name.encode())
    with (folder / "huge.bin").open("ab") as file:
        file.truncate(2 << 30)
    files = [{"path": "chart.png", "mime": "image/png"}, {"path": "huge.bin"}, {"path": "gone.txt"}]
    records = [
        {"id": "a", "role": "log", "content": "x" * 1500, "files": files},
        {"id": "b", "role": "log", "content": "", "files": [{"path": "answer.ogg", "voice": True}]},
    ]
    with (folder / "chat.jsonl").open("a") as log:
        log.writelines(json.dumps(record) + "\n" for record in records)
    bot.app.pass_next(2)
    bot.app.fail_next(status=429)
    await bot.start()
    await bot.heard("gone.txt")

    text, image, voice, too_large, _ = bot.messages
    assert text.text == "x" * 1500
    assert (image.files, voice.files) == ({"chart.png": b"chart.png"}, {"answer.ogg": b"answer.ogg"})
    assert re.search(r"huge\.bin.* larger than the \d+ MB", too_large.text)
    if bot.app.name == "telegram":
        assert "photo" in image.raw and "voice" in voice.raw
    if bot.app.name == "matrix":
        assert {"file", "url"} & image.raw["content"].keys() == {"file"}  # which means that it is encrypted


async def test_stop_ends_the_wait_for_a_download(bot):
    await bot.start()
    bot.app.downloads_held = True
    bot.app.document(OWNER, "slow.txt", b"data", text="never run")
    await bot.app.wait_for(lambda event: event.kind == "download")
    bot.dm("/stop")
    await asyncio.to_thread(bot.hub.wait_for, outcome="stopped")
    await bot.quiet()

    assert not bot.runs
