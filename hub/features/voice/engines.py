"""Turns a sound file into text and text into an OGG/Opus file, with the engine that the settings name."""

import asyncio
import contextlib
import importlib.util
import json
import re
import shlex
import sys
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path
from urllib.parse import urlsplit

from hub.api import ClawError, Finished, Launcher, Workspace, shell, storing, time_limit
from hub.features.voice.settings import Engine, Speech, Transcription

# What each engine imports, and the package that brings it.
_NEEDS = {
    "whisper": {"faster_whisper": "faster-whisper"},
    "piper": {"piper": "piper-tts", "av": "av"},
    "edge": {"edge_tts": "edge-tts", "av": "av"},
    "opus": {"av": "av"},
}
# Services go by a file's name, and chat apps name files wrongly: `.oga`, or `.ogg` for an iPhone's MP4.
_CONTAINERS = {
    "ogg": rb"OggS",
    "m4a": rb"....ftyp",
    "webm": rb"\x1a\x45\xdf\xa3",
    "wav": rb"RIFF....WAVE",
    "flac": rb"fLaC",
    "mp3": rb"ID3|\xff[\xe2\xe3\xf2\xf3\xfa\xfb]",
}


def install_command(*packages: str) -> str:
    return shlex.join([sys.executable, "-m", "pip", "install", *packages])


def require_installed(engine: str) -> None:
    needs = _NEEDS.get(engine, {})
    if missing := [package for module, package in needs.items() if not importlib.util.find_spec(module)]:
        raise ClawError(f"This needs {' and '.join(missing)}. Run `{install_command(*missing)}`.")


class Engines:
    def __init__(self, workspace: Workspace, launcher: Launcher) -> None:
        self._workspace = workspace
        self._launcher = launcher

    async def transcribe(self, settings: Transcription, audio: Path) -> str:
        async with _in_time(settings):
            if settings.engine == "openai":
                return await _ask_endpoint(settings, audio)
            model = settings.model or "base"
            if model.startswith(("/", ".", "~")) or ("/" in model and self._workspace.path(model).is_dir()):
                model = str(self._existing(model))
            return (await self._work("whisper", audio=str(audio), model=model, language=settings.language)).strip()

    async def speak(self, settings: Speech, text: str, target: Path) -> None:
        with storing(target):
            target.parent.mkdir(parents=True, exist_ok=True)
            drafts = tempfile.TemporaryDirectory(dir=target.parent, prefix=".")
        with drafts:
            draft = Path(drafts.name, "speech.ogg")
            async with _in_time(settings):
                if settings.engine == "command":
                    await self._run_command(settings.command, text, draft)
                else:
                    await self._work(settings.engine, text=text, voice=await self._voice(settings), target=str(draft))
            draft.replace(target)

    async def _voice(self, settings: Speech) -> str:
        if settings.engine == "edge":
            return settings.voice or "en-US-EmmaMultilingualNeural"
        name = settings.voice or "en_US-ljspeech-medium"
        if name.endswith(".onnx") or "/" in name:
            return str(self._existing(name))
        model = self._workspace.state / "piper" / f"{name}.onnx"
        if not model.exists():
            require_installed("piper")
            with storing(model):
                model.parent.mkdir(parents=True, exist_ok=True)
            await self._work("fetch_piper_voice", name=name, folder=str(model.parent))
        return str(model)

    async def _run_command(self, command: str, text: str, target: Path) -> None:
        made = target.with_name("made.wav")  # some programs pick their format by the name
        variables = {"CLAW_SPEECH_FILE": str(made)}
        _succeeded(await self._launcher.run(shell(command), self._workspace.root, variables, text.encode()))
        if not made.is_file() or not made.stat().st_size:
            raise ClawError('The speech command wrote no sound. It must write it to "$CLAW_SPEECH_FILE".')
        with made.open("rb") as file:
            is_opus = re.match(rb"(?s)OggS.{24}OpusHead", file.read(36))
        if is_opus:
            made.replace(target)
        else:
            await self._work("opus", audio=str(made), target=str(target))

    async def _work(self, task: str, **arguments: str | None) -> str:
        require_installed(task)
        argv = [sys.executable, "-P", "-m", "hub.features.voice.worker"]
        # Not in the workspace, where faster-whisper would take a folder called `base` for that model.
        done = await self._launcher.run(argv, Path("/"), stdin=json.dumps([task, arguments]).encode())
        return json.loads(_succeeded(done).stdout.text.splitlines()[-1]) or ""

    def _existing(self, written: str) -> Path:
        path = self._workspace.path(written)
        if not path.exists():
            raise ClawError(f'There is no model at {path}. Correct "voice" in {self._workspace.settings}.')
        return path


@contextlib.asynccontextmanager
async def _in_time(settings: Engine) -> AsyncIterator[None]:
    seconds = settings.timeout_ms / 1000
    try:
        async with time_limit(seconds, f"It took longer than the {seconds:g} seconds that timeoutMs allows."):
            yield
    except OSError as error:
        raise ClawError(f"{error.filename}: {error.strerror}.") from error


def _succeeded(done: Finished) -> Finished:
    if done.exit_code:
        last_line = done.stderr.tail.strip().rpartition("\n")[2]
        raise ClawError(f"The engine exited with code {done.exit_code}. {last_line[-400:]}".strip())
    return done


def _fields(settings: Transcription) -> dict[str, str]:
    """Other servers go on knowing OpenAI's older model and its way to name the language."""
    is_openai = urlsplit(settings.base_url).hostname == "api.openai.com"
    model = settings.model or ("gpt-transcribe" if is_openai else "whisper-1")
    language = "languages[]" if is_openai and model.startswith("gpt-transcribe") else "language"
    return {"model": model} | ({language: settings.language} if settings.language else {})


async def _ask_endpoint(settings: Transcription, audio: Path) -> str:
    data = await asyncio.to_thread(audio.read_bytes)
    kind = next((kind for kind, start in _CONTAINERS.items() if re.match(start, data, re.DOTALL)), None)
    answer = await settings.request(
        "POST",
        "/audio/transcriptions",
        files={"file": (f"voice.{kind}", data, f"audio/{kind}") if kind else (audio.name, data)},
        data=_fields(settings),
        timeout=120,
    )
    text = answer.get("text")
    if not isinstance(text, str):
        raise ClawError('The service\'s answer has no "text". Check that baseUrl names an OpenAI-compatible API.')
    return text.strip()
