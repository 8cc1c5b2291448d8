"""The child process that loads the speech libraries, so that the hub never does.

It reads the name of a function and its arguments as JSON, and prints what that returns.
"""

import json
import sys
import tempfile
import wave
from collections.abc import Callable
from pathlib import Path


def whisper(audio: str, model: str, language: str | None) -> str:
    from faster_whisper import WhisperModel

    try:  # once the model is here, nothing goes to the network
        loaded = WhisperModel(model, device="cpu", compute_type="int8", local_files_only=True)
    except (FileNotFoundError, RuntimeError):
        loaded = WhisperModel(model, device="cpu", compute_type="int8")
    # Without the filter, Whisper makes up words for silence.
    segments, _ = loaded.transcribe(audio, language=language, vad_filter=True)
    return "".join(segment.text for segment in segments)


def piper(text: str, voice: str, target: str) -> None:
    from piper import PiperVoice

    with tempfile.NamedTemporaryFile(suffix=".wav", dir=Path(target).parent) as draft:
        loaded = PiperVoice.load(voice)
        with wave.open(draft.name, "wb") as sound:
            loaded.synthesize_wav(text, sound)
        opus(draft.name, target)


def fetch_piper_voice(name: str, folder: str) -> None:
    from piper.download_voices import download_voice

    with tempfile.TemporaryDirectory(dir=folder) as drafts:  # a download that was cut must not pass for a voice
        download_voice(name, Path(drafts))
        for file in (f"{name}.onnx.json", f"{name}.onnx"):
            Path(drafts, file).replace(Path(folder, file))


def edge(text: str, voice: str, target: str) -> None:
    from urllib.request import getproxies

    from edge_tts import Communicate

    with tempfile.NamedTemporaryFile(suffix=".mp3", dir=Path(target).parent) as draft:
        Communicate(text, voice, proxy=getproxies().get("https")).save_sync(draft.name)
        opus(draft.name, target)


def opus(audio: str, target: str) -> None:
    import av

    with av.open(audio) as source, av.open(target, "w", format="ogg") as sink:
        stream = sink.add_stream("libopus", rate=48_000, layout="mono", bit_rate=32_000)
        for frame in source.decode(audio=0):
            frame.pts = None
            sink.mux(stream.encode(frame))
        sink.mux(stream.encode(None))


if __name__ == "__main__":
    tasks: list[Callable[..., str | None]] = [whisper, piper, fetch_piper_voice, edge, opus]
    name, arguments = json.load(sys.stdin)
    print(json.dumps({task.__name__: task for task in tasks}[name](**arguments)))
