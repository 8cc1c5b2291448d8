import asyncio
import email
import importlib.util
import shlex
import sys

import av
import httpx
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from hub.features.voice import worker
from hub.features.voice.engines import Engines
from hub.features.voice.settings import Speech, Transcription
from hub.processes.launcher import Launcher
from hub.runtime.errors import ClawError
from hub.workspace.paths import Workspace
from hub.workspace.schema import parse
from tests.hub.features.voice.sounds import record

URL = "https://speech.test/v1/audio/transcriptions"
KEY = "sk-dummy-speech-key"
SERVICE = parse(
    Transcription, {"engine": "openai", "baseUrl": "https://speech.test/v1/", "apiKey": KEY, "language": "de"}
)


@pytest.fixture
def engines(tmp_path):
    return Engines(Workspace(tmp_path), Launcher(tmp_path / "ledger"))


def form(request):
    body = email.message_from_bytes(f"Content-Type: {request.headers['content-type']}\n\n".encode() + request.read())
    return {part.get_param("name", header="content-disposition"): part for part in body.get_payload()}


@pytest.mark.parametrize(
    ("name", "container", "codec", "sent_as"),
    [
        ("file_7.oga", "ogg", "libopus", "voice.ogg"),
        ("voice-message.ogg", "mp4", "aac", "voice.m4a"),
        ("blob", "webm", "libopus", "voice.webm"),
        ("note.ogg", "mp3", "libmp3lame", "voice.mp3"),
        ("note.ogg", "wav", "pcm_s16le", "voice.wav"),
        ("note.ogg", "flac", "flac", "voice.flac"),
    ],
)
async def test_a_service_gets_the_file_under_its_real_container(
    engines, tmp_path, respx_mock, name, container, codec, sent_as
):
    route = respx_mock.post(URL).respond(json={"text": " Guten Tag. ", "usage": {"type": "duration", "seconds": 1}})
    audio = record(tmp_path / name, container, codec)

    assert await engines.transcribe(SERVICE, audio) == "Guten Tag."

    fields = form(route.calls.last.request)
    assert fields["file"].get_filename() == sent_as
    assert audio.read_bytes() in route.calls.last.request.content
    assert (fields["model"].get_payload(), fields["language"].get_payload()) == ("whisper-1", "de")
    assert route.calls.last.request.headers["authorization"] == f"Bearer {KEY}"


async def test_openai_itself_is_asked_for_its_current_model_in_that_models_terms(engines, tmp_path, respx_mock):
    route = respx_mock.post("https://api.openai.com/v1/audio/transcriptions").respond(json={"text": "Hallo."})
    openai = parse(Transcription, {"engine": "openai", "apiKey": KEY, "language": "de"})

    assert await engines.transcribe(openai, record(tmp_path / "a.ogg")) == "Hallo."

    fields = form(route.calls.last.request)
    assert (fields["model"].get_payload(), fields["languages[]"].get_payload()) == ("gpt-transcribe", "de")
    assert "language" not in fields


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (httpx.Response(401, json={"error": {"message": f"Incorrect API key provided: {KEY}."}}), "401: Incorrect API"),
        (httpx.Response(502, text="<html>Bad gateway</html>"), "502: Bad Gateway"),
        (httpx.Response(200, text="<html>Welcome</html>"), "not the JSON expected"),
        (httpx.Response(200, json={"result": "hi"}), 'no "text"'),
        (httpx.ConnectError("Connection refused"), "speech.test could not be reached"),
    ],
)
async def test_a_failure_of_the_service_is_explained_without_the_key(engines, tmp_path, respx_mock, answer, said):
    respx_mock.post(URL).mock(side_effect=[answer])
    with pytest.raises(ClawError, match=said) as failure:
        await engines.transcribe(SERVICE, record(tmp_path / "a.ogg"))
    assert KEY not in str(failure.value)


async def test_a_command_gets_the_text_on_stdin_and_its_sound_becomes_opus(engines, tmp_path):
    record(tmp_path / "tone.wav", "wav", "pcm_s16le")
    speech = parse(Speech, {"engine": "command", "command": 'cat > said; cp tone.wav "$CLAW_SPEECH_FILE"'})
    text = "-v $(touch hacked) 'é'"

    await engines.speak(speech, text, target := tmp_path / "out" / "answer.ogg")

    assert (tmp_path / "said").read_text() == text
    assert list(target.parent.iterdir()) == [target]
    with av.open(target) as sound:
        assert (sound.format.name, sound.streams.audio[0].codec.canonical_name) == ("ogg", "opus")
        assert sound.duration / av.time_base == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"command": "echo no such voice >&2; exit 3"}, "code 3. no such voice"),
        ({"command": "true"}, "CLAW_SPEECH_FILE"),
        ({"command": 'echo words > "$CLAW_SPEECH_FILE"'}, "code 1"),
        ({"command": "sleep 100", "timeoutMs": 100}, "0.1 seconds"),
        ({"engine": "piper", "voice": "voices/gone.onnx"}, "no model at .*voices/gone.onnx"),
    ],
)
async def test_a_failure_to_speak_is_explained_and_leaves_no_file(engines, tmp_path, settings, said):
    with pytest.raises(ClawError, match=said):
        await engines.speak(parse(Speech, {"engine": "command"} | settings), "Hello.", tmp_path / "out" / "a.ogg")
    assert not list((tmp_path / "out").iterdir())


async def test_a_missing_extra_is_named_with_the_command_that_installs_it(engines, tmp_path, monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(ClawError) as failure:
        await engines.transcribe(parse(Transcription, "whisper"), tmp_path / "a.ogg")
    assert f"{shlex.quote(sys.executable)} -m pip install faster-whisper" in str(failure.value)


async def test_the_mp3_that_edge_tts_receives_becomes_opus(tmp_path, monkeypatch):
    mp3, asked = record(tmp_path / "a.mp3", "mp3", "libmp3lame").read_bytes(), []

    async def read_aloud(request):
        socket, header = web.WebSocketResponse(), b"X-RequestId:1\r\nContent-Type:audio/mpeg\r\nPath:audio\r\n"
        await socket.prepare(request)
        asked.extend([await socket.receive_str(), await socket.receive_str()])
        await socket.send_bytes(len(header).to_bytes(2, "big") + header + mp3)
        await socket.send_str("Path:turn.end\r\n\r\n{}")
        await socket.close()
        return socket

    app = web.Application()
    app.router.add_get("/", read_aloud)
    monkeypatch.setattr("urllib.request.getproxies", dict)
    async with TestServer(app) as server:
        monkeypatch.setattr("edge_tts.communicate.WSS_URL", f"ws://127.0.0.1:{server.port}/?a=b")
        await asyncio.to_thread(worker.edge, "a < b", "de-DE-KatjaNeural", str(tmp_path / "a.ogg"))

    assert "KatjaNeural" in asked[1] and "a &lt; b" in asked[1]
    assert (tmp_path / "a.ogg").read_bytes()[28:36] == b"OpusHead"
