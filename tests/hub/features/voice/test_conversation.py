"""Voice notes and spoken answers through a real hub and the chat apps' real client libraries."""

import os
from pathlib import Path

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from hub.chatlog.history import of_sessions
from tests.adapters.rig import OWNER, Bot
from tests.emulators.discord import FakeDiscord
from tests.emulators.events import until
from tests.emulators.telegram import FakeTelegram
from tests.hub.features.voice.sounds import record

MODELS = (Path(__file__).parents[4] / os.environ.get("CLAWMINI_TEST_SPEECH", ".cache/speech")).resolve()
SPEAKER = {
    "engine": "command",
    "command": 'until [ ! -e hold ]; do sleep 0.05; done; cat >> said; echo >> said; cp note.ogg "$CLAW_SPEECH_FILE"',
}
on_both = pytest.mark.parametrize("bot", [FakeTelegram, FakeDiscord], indirect=True)


@pytest.fixture
async def bot(hub, request):
    async with getattr(request, "param", FakeTelegram)() as app:
        bot = Bot(hub, app)
        bot.note = record(hub.root / "note.ogg").read_bytes()
        yield bot


@pytest.fixture
async def service(hub):
    """A transcription service that gives the answers in its list, and is set up in the workspace."""
    answers = []

    async def transcribe(request):
        await request.post()
        answer = answers.pop(0)
        return web.json_response({"text": answer}) if isinstance(answer, str) else web.Response(status=answer)

    app = web.Application()
    app.router.add_post("/v1/audio/transcriptions", transcribe)
    async with TestServer(app) as server:
        transcription = {"engine": "openai", "baseUrl": str(server.make_url("/v1"))}
        hub.configure(voice={"transcription": transcription, "speech": SPEAKER})
        yield answers


def spoken(bot):
    return [event for event in bot.app.of_kind("send") if event.files]


def said(bot):
    return (bot.hub.root / "said").read_text().splitlines()


@on_both
async def test_a_voice_note_is_shown_back_and_becomes_the_message(bot, service):
    service.append("Rename *all* of <b> to x_y_z")
    await bot.start()
    bot.app.voice(OWNER, bot.note)

    await bot.heard("got Rename")

    assert bot.runs == ["Rename *all* of <b> to x_y_z"]
    assert bot.hub.wait_for(source="voice")["content"] == r"🎤 Rename \*all\* of \<b> to x\_y\_z"
    assert bot.texts[0].startswith("🎤 Rename")
    [handed_over] = of_sessions(bot.hub.workspace.chat_log("default"), "default", ["default"])
    assert handed_over.spoken == ["Rename *all* of <b> to x_y_z"]


async def test_a_transcript_is_never_a_command(bot, service):
    service.append("/new")
    await bot.start()
    bot.app.voice(OWNER, bot.note)

    await bot.heard("got /new")

    assert bot.hub.read("chats/default/settings.json")["sessions"] == {"default": "default"}


async def test_a_retry_has_the_same_words_without_asking_again(bot, service):
    service += ["first hearing", "second hearing"]
    await bot.start()
    bot.app.voice(OWNER, bot.note)
    await bot.heard("got first hearing")

    await bot.ask("/retry", "got first hearing")

    assert service == ["second hearing"]


@pytest.mark.parametrize(("answer", "told"), [(None, "voice on the hub"), (503, "answered 503"), (" ", "No words")])
async def test_without_a_transcript_the_owner_is_told_and_the_agent_gets_the_file(bot, service, answer, told):
    service.append(answer)
    if answer is None:
        bot.hub.configure(voice={})
    await bot.start()
    bot.app.voice(OWNER, bot.note)

    await bot.heard("got Attached file")

    assert told in bot.texts[0]
    assert Path(bot.runs[0].removeprefix("Attached file: ")).read_bytes() == bot.note


@on_both
async def test_a_long_answer_and_the_next_do_not_wait_for_the_voice_message(bot, service):
    await bot.start()
    bot.press(await bot.ask("/tts", "Speech is"), "always")
    await bot.heard("every answer is spoken", since=len(bot.app.events))
    (bot.hub.root / "hold").touch()
    long = "**Long** " + "word " * 300 + "end."

    await bot.ask(long, "word end.")
    await bot.ask("next")
    assert not spoken(bot)
    (bot.hub.root / "hold").unlink()

    await until(lambda: len(spoken(bot)) == 2)
    assert said(bot) == ["got " + long.replace("*", ""), "got next."]
    assert [(event.text, event.files) for event in spoken(bot)] == [("", {"answer.ogg": bot.note})] * 2
    assert bot.app.name != "telegram" or "voice" in spoken(bot)[0].raw


async def test_telegram_is_told_how_long_a_spoken_answer_is(bot, service):
    record(bot.hub.root / "note.ogg", seconds=7)
    await bot.start()

    await bot.ask("/tts always", "Speech is now")
    await bot.ask("hello")

    await until(lambda: spoken(bot))
    assert int(spoken(bot)[0].raw["duration"]) == 7


def test_one_command_turns_voice_notes_on_and_keeps_the_other_voice_settings(hub):
    hub.configure(voice={"speech": SPEAKER})

    assert hub.cli("voice", "--openai").stderr.startswith("Voice notes are on.")

    service = {"engine": "openai", "apiKeyEnv": "OPENAI_API_KEY"}
    assert hub.read("settings.json")["voice"] == {"speech": SPEAKER, "transcription": service}


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("off", []),
        ("inbound", ["got aloud."]),
        ("tagged", ["got tagged."]),
        ("always", ["got typed.", "got aloud.", "got tagged."]),
    ],
)
async def test_the_mode_decides_what_is_spoken(bot, service, mode, expected):
    service.append("aloud")
    await bot.start()
    await bot.ask(f"/tts {mode}", "Speech is now")
    await bot.ask("typed")
    bot.app.voice(OWNER, bot.note)
    await bot.heard("got aloud")
    await bot.ask("tagged [[tts]]", "got tagged")
    await until(lambda: len(spoken(bot)) == len(expected))

    await bot.ask("/tts always", "Speech is now")  # speech keeps its order, so nothing else is on its way
    await bot.ask("last")
    await until(lambda: len(spoken(bot)) > len(expected))
    assert said(bot) == [*expected, "got last."]
    assert not bot.count("[[tts]]")


def test_speech_is_per_chat_and_its_failure_is_said(hub):
    hub.start()
    assert "pip install piper-tts" in hub.send("/tts always")["error"]
    assert "off, inbound, tagged, always" in hub.send("/tts loud")["error"]
    hub.configure(voice={"speech": {"engine": "command", "command": "echo no such voice >&2; exit 2"}})
    hub.send("/tts always", chat="loud")

    assert hub.send("quiet")["content"] == "quiet"
    assert hub.send("NO_REPLY_NECESSARY", chat="loud")["outcome"] == "answered"
    answer = hub.send("hello", chat="loud")

    failure = hub.wait_for("loud", source="voice")
    assert "no such voice" in failure["content"]
    assert failure["messageId"] == answer["messageId"]
    assert not hub.records(source="voice")


def test_a_slip_in_the_voice_settings_stops_nothing_else(hub):
    hub.configure(voice={"Speech": "piper"})
    hub.start()

    assert hub.send("hello")["content"] == "hello"
    assert 'did you mean "speech"' in hub.send("/tts always")["error"]


@pytest.mark.real_speech
@pytest.mark.skipif(not (MODELS / "installed").exists(), reason="run .ci/install-speech-models")
async def test_what_piper_says_whisper_hears(bot):
    speech = {"engine": "piper", "voice": str(MODELS / "en_US-ljspeech-medium.onnx")}
    transcription = {"engine": "whisper", "model": str(MODELS / "whisper-tiny"), "language": "en"}
    bot.hub.configure(voice={"speech": speech, "transcription": transcription})
    bot.hub.agent('cat "$CLAW_MESSAGE_FILE"')
    await bot.start()
    await bot.ask("/tts tagged", "Speech is now")
    bot.dm("Please remind me to **water the garden** tomorrow morning. [[tts]]")
    [voice] = await until(lambda: spoken(bot), timeout=120)
    sound = voice.files["answer.ogg"]
    assert "voice" in voice.raw and sound[:4] == b"OggS" and sound[28:36] == b"OpusHead"

    bot.app.voice(OWNER, sound)
    [heard] = await until(lambda: [r for r in bot.hub.records() if "transcript" in r], timeout=120)

    # Piper's speech differs a little each time, and the smallest Whisper may miss a word.
    words = ("please", "remind", "water", "garden", "tomorrow", "morning")
    assert sum(word in heard["transcript"].lower() for word in words) >= 4, heard
    assert bot.hub.outcome(heard["messageId"])["content"] == heard["transcript"]

    bot.app.voice(OWNER, bot.note)  # silence
    await until(lambda: bot.count("No words"), timeout=120)


@on_both
async def test_a_voice_note_that_is_replied_to_is_quoted_in_words(bot, service):
    service.extend(["Buy milk", "Buy milk"])
    await bot.start()
    note = bot.app.voice(OWNER, bot.note)
    await bot.heard("got Buy milk")
    bot.app.reply(OWNER, note, "in French, please")
    await bot.heard("in French")

    assert bot.runs[-3:] == ["> Buy milk", "", "in French, please"]
    assert bot.count("🎤") == 1


def test_turning_voice_on_keeps_what_was_set_for_that_engine(hub):
    hub.configure(voice={"speech": SPEAKER})
    hub.cli("voice", "--openai")
    voice = hub.read("settings.json")["voice"]
    assert voice == {"speech": SPEAKER, "transcription": {"engine": "openai", "apiKeyEnv": "OPENAI_API_KEY"}}

    voice["transcription"]["language"] = "de"
    hub.configure(voice=voice)
    hub.cli("voice", "--openai")
    assert hub.read("settings.json")["voice"] == voice
