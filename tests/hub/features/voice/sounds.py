import av


def record(path, container="ogg", codec="libopus", seconds=0.5):
    """Silence in a real container, whatever the file is called."""
    with av.open(path, "w", format=container) as sink:
        stream = sink.add_stream(codec, rate=48_000, layout="mono")
        frame = av.AudioFrame(format="s16", layout="mono", samples=int(48_000 * seconds))
        frame.planes[0].update(bytes(frame.planes[0].buffer_size))
        frame.sample_rate = 48_000
        sink.mux(stream.encode(frame))
        sink.mux(stream.encode(None))
    return path
