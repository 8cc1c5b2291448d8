import asyncio
import json

from hypothesis import given, settings
from hypothesis import strategies as st

from hub.chatlog import reader
from hub.chatlog.log import ChatLog
from hub.chatlog.records import Notice

RECORDS = st.builds(lambda text, times: {"content": text * times}, st.text(max_size=20), st.sampled_from([1, 9000]))
JUNK = st.binary(max_size=30).filter(lambda data: b"{" not in data) | st.just(b'{"torn": "li') | st.just(b"[" * 5000)


@settings(max_examples=80, derandomize=True, deadline=None, database=None)
@given(st.lists(RECORDS | JUNK, max_size=12), st.sampled_from([b"\n", b"\r\n"]), st.booleans())
def test_both_directions_find_every_record_among_any_junk(tmp_path_factory, lines, ending, closed):
    records = [line for line in lines if isinstance(line, dict)]
    for number, record in enumerate(records):
        record["id"] = f"id-{number}"
    encoded = [json.dumps(line, ensure_ascii=False).encode() if isinstance(line, dict) else line for line in lines]
    path = tmp_path_factory.getbasetemp() / "fuzzed.jsonl"
    path.write_bytes(ending.join(encoded) + ending * closed)

    forward = list(reader.forward(path))
    assert [stored.raw for stored in forward] == records
    assert list(reader.backward(path)) == forward[::-1]
    for number, stored in enumerate(forward):
        assert reader.find(path, stored.raw["id"]) == stored
        assert list(reader.forward(path, stored.end)) == forward[number + 1 :]
        assert reader.tail(path, 2, stored.end) == forward[: number + 1][-2:]


async def test_a_torn_last_line_costs_no_other_record(tmp_path):
    path = tmp_path / "chat.jsonl"
    path.write_text('{"content": "before"}\n{"content": "to')
    await ChatLog(path, lambda stored: None).append(Notice("after\u2028\ud800"))
    assert [stored.raw["content"] for stored in reader.forward(path)] == ["before", "after\u2028?"]


async def test_a_follower_that_stalls_holds_up_nobody_and_misses_nothing(tmp_path):
    log = ChatLog(tmp_path / "chat.jsonl", lambda stored: None)
    stalled, lively = log.follow(0), log.follow(0)
    for number in range(40):
        waiting = asyncio.ensure_future(anext(lively))
        await log.append(Notice("x" * 50_000, source=str(number)))
        assert (await waiting).record.source == str(number)
    assert [int((await anext(stalled)).record.source) for _ in range(40)] == list(range(40))
    await log.close()
    assert [stored async for stored in stalled] == []
