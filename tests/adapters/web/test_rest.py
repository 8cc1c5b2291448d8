import json
import os
import time

import pytest

from hub.workspace.agents import resolve
from tests.adapters.web.site import history
from tests.hub.engine.warm import make_warm

MESSAGES = "/api/chats/default/messages"


def events(lines):
    """Each event of a stream as (the id to resume from, its record or None)."""
    event = {}
    for line in lines:
        if line:
            event.update([line.split(": ", 1)])
        else:
            yield event.get("id"), json.loads(event.pop("data", "null"))


def test_chats_are_made_used_and_deleted(site):
    site.hub.agent("echo from coder", "coder")
    assert site.api.post("/api/chats", json={"id": "work", "agent": "coder"}).status_code == 201
    assert site.api.post("/api/chats", json={"id": "work"}).status_code == 409
    site.hub.cli("chats", "add", "Other")
    site.hub.write("chats/child/settings.json", {"parent": "work"})
    assert site.api.get("/api/chats").json() == ["default", "Other", "work"]
    assert site.api.post("/api/chats/work/messages", json={"message": "hi"}).json() == {"success": True}
    assert site.hub.records("work", content="hi")
    site.hub.wait_for("work", outcome="answered")
    assert [record["content"].strip() for record in site.api.get("/api/chats/work").json()] == ["hi", "from coder"]
    assert site.api.delete("/api/chats/work").status_code == 200
    assert site.api.get("/api/chats/work").status_code == 404


def test_records_come_in_pages(site):
    site.seed("long", history(250))

    def ids(**query):
        return [int(record["id"][1:]) for record in site.api.get("/api/chats/long", params=query).json()]

    assert ids() == list(range(150, 250))
    assert ids(limit=3, before="m10") == [7, 8, 9]
    assert ids(limit=3, since="m10") == [11, 12, 13]
    assert ids(since="m10", before="m13") == [11, 12]
    assert ids(before="m0") == ids(since="m249") == ids(since="m9", before="m3") == []
    assert len(ids(limit=10**9)) == 250


def test_since_and_before_take_a_time_too(site):
    minutes = [0, 1, 1, 3, 4]
    site.seed("day", [{"id": n, "timestamp": f"2026-03-01T10:0{m}:00.000Z", "a": {}} for n, m in enumerate(minutes)])
    for query, expected in {
        "since=2026-03-01T10:01:00.000Z": [3, 4],
        "before=2026-03-01T10:01:00Z": [0],
        "since=2026-03-01T12:00:30+02:00&before=2026-03-01 10:04": [1, 2, 3],
        "since=2020-01-01T00:00&limit=2": [0, 1],
        "since=2030-01-01T00:00": [],
        "before=2020-01-01T00:00": [],
    }.items():
        assert [record["id"] for record in site.api.get(f"/api/chats/day?{query}").json()] == expected, query


def test_a_bad_request_names_its_field(site):
    for method, path, body, field in [
        ("POST", "/api/chats", {}, "id"),
        ("POST", "/api/chats", {"id": "../up"}, "id"),
        ("POST", "/api/chats", {"id": "new", "agent": "nobody"}, "agent"),
        ("POST", MESSAGES, {}, "message"),
        ("POST", MESSAGES, {"message": " "}, "message"),
        ("POST", MESSAGES, {"message": ["hi"]}, "message"),
        ("POST", "/api/agents", {"id": "a", "env": {"A": []}}, "env.A"),
        ("POST", "/api/agents", {"id": "a", "template": "none"}, "template"),
        ("PUT", "/api/agents/default", {"commands": "ls"}, "commands"),
        ("POST", "/api/chats/default/cron", {"id": "j", "message": "m", "schedule": {"cron": "soon"}}, "schedule"),
        ("GET", "/api/chats/default?limit=0", None, "limit"),
        ("GET", "/api/chats/default?before=unknown", None, "before"),
        ("GET", "/api/chats/default?since=9:30", None, "since"),
        ("GET", "/api/chats/..%2F..", None, "id"),
    ]:
        answer = site.api.request(method, path, json=body)
        assert answer.status_code == 400 and field in answer.json()["error"], (path, body, answer.text)
        assert next(iter(answer.json()["fields"])).startswith(field)
    for content in (b"{", b"[]", b"", b"\xff\xff\xff", b"[" * 100_000):
        answer = site.api.post(MESSAGES, content=content, headers={"Content-Type": "application/json"})
        assert answer.status_code == 400 and "JSON" in answer.json()["error"]
    assert site.api.get("/api/chats").json() == ["default"] and site.hub.records() == []


def test_a_message_may_be_one_mebibyte(site):
    assert site.api.post(MESSAGES, json={"message": "\1" * (1 << 20)}).status_code == 200
    for size in ((1 << 20) + 1, 8 << 20):
        for body in ({"json": {"message": "a" * size}}, {"files": {"message": (None, "a" * size)}}):
            answer = site.api.post(MESSAGES, **body)
            assert answer.status_code == 413 and "1 MiB" in answer.json()["error"]


def test_a_repeated_key_is_one_message_and_a_forward_is_no_command(site):
    for _ in range(2):
        body = {"message": "/help", "forwardedFrom": "ci"}
        assert site.api.post(MESSAGES, json=body, headers={"Idempotency-Key": "build-7"}).status_code == 200
    assert "source" not in site.hub.wait_for(outcome="answered")
    assert len(site.hub.records(role="user")) == 1


@pytest.mark.parametrize("earlier", [0, 1])
def test_a_stream_resumes_with_no_gap_and_no_repeat(site, earlier):
    for _ in range(earlier):
        site.hub.send("before")
    with site.api.stream("GET", "/api/chats/default/stream") as stream:
        assert stream.headers["content-type"] == "text/event-stream"
        last, nothing = next(events(stream.iter_lines()))
    assert nothing is None
    site.hub.send("missed")
    with site.api.stream("GET", "/api/chats/default/stream", headers={"Last-Event-ID": last}) as stream:
        site.hub.send("live\nand long")
        found = (event for event in events(stream.iter_lines()) if event[1])
        assert [next(found) for _ in range(4)] == [
            (record["id"], record) for record in site.hub.records()[2 * earlier :]
        ]
        site.hub.stop()  # an open stream doesn't hold it up


def test_env_values_go_in_never_come_out_and_survive_a_save(site):
    agent = {"id": "coder", "env": {"KEY": "hush-1", "OLD": "hush-2"}, "fallbacks": [{"env": {"KEY": "hush-3"}}]}
    answers = [site.api.post("/api/agents", json=agent)]
    assert answers[0].status_code == 201 and site.api.post("/api/agents", json=agent).status_code == 409
    job = {"id": "daily", "message": "hi", "schedule": {"every": "1d"}, "env": {"KEY": "hush-4"}}
    answers.append(site.api.post("/api/chats/default/cron", json=job))
    paths = ("/api/agents", "/api/agents/coder", "/agents", "/agents/coder", "/api/chats/default/cron")
    answers += [site.api.get(path) for path in (*paths, "/chats/default/settings")]
    seen = site.api.get("/api/agents/coder").json()
    answers.append(site.api.put("/api/agents/coder", json=seen | {"model": "small"}))
    answers.append(site.api.post("/api/agents/coder", json={"env": {"OLD": None, "NEW": "hush-5"}}))
    assert all(answer.is_success and "hush" not in answer.text for answer in answers)
    seen["fallbacks"][0]["retries"] = 5
    assert "fallbacks" in site.api.put("/api/agents/coder", json=seen).json()["fields"]
    expected = {"env": {"KEY": "hush-1", "NEW": "hush-5"}, "fallbacks": agent["fallbacks"], "model": "small"}
    assert expected.items() <= resolve(site.hub.workspace, "coder").settings.to_json().items()
    assert "hush" not in str(site.hub.read("agents/coder/settings.json"))
    assert site.api.delete("/api/agents/coder").status_code == 200
    assert site.api.get("/api/agents/coder").status_code == 404


def test_jobs_are_added_run_and_deleted(site):
    cron = "/api/chats/default/cron"
    assert site.api.post(cron, json={"id": "tea", "reply": "Tea!", "schedule": {"every": "2h"}}).status_code == 201
    assert [(job["id"], bool(job["nextRun"])) for job in site.api.get(cron).json()] == [("tea", True)]
    assert site.api.post(f"{cron}/tea/run").status_code == 200
    site.hub.wait_for(content="Tea!")
    assert site.api.delete(f"{cron}/tea").status_code == 200
    assert site.api.get(cron).json() == [] and site.api.delete(f"{cron}/tea").status_code == 404


@pytest.mark.parametrize("name", ["page.html", "drawing.svg", "../../résumé 1.tar.gz"])
def test_an_upload_comes_back_whole_and_only_as_a_download(site, name):
    data = os.urandom(3 << 20)
    assert site.api.post(MESSAGES, files={"file": (name, data, "text/html")}, data={"message": "look"}).is_success
    [file] = site.hub.wait_for(content="look")["files"]
    answer = site.api.get(f"/chats/default/{file['path']}")
    assert answer.content == data
    assert answer.headers["content-type"] == "application/octet-stream"
    assert answer.headers["content-disposition"].startswith("attachment")
    assert "sandbox" in answer.headers["content-security-policy"]


def test_no_file_outside_the_chats_is_served(site):
    folder = site.hub.home / "chats/default/files"
    folder.mkdir()
    (folder / "link").symlink_to(site.hub.home / "web-token")
    for name in ("link", "..%2Fsettings.json", "..%2F..%2F..%2Fweb-token", "%00", "x" * 5000):
        assert site.api.get(f"/chats/default/files/{name}").status_code == 404
    assert site.api.get("/static/1/..%2Flogin.py").status_code == 404


def test_a_refused_upload_leaves_nothing(site):
    assert site.api.post(MESSAGES, files=[("file", ("a.txt", b"a"))] * 21).status_code == 413
    assert site.api.post(MESSAGES, files={"file": ("big", bytes((100 << 20) + 1))}).status_code == 413
    assert site.api.post(MESSAGES, files={"file": ("a", b"a"), "message": (None, b"\xff")}).status_code == 400
    cut = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\nhalf'
    for kind in ("multipart/form-data", "multipart/form-data; boundary=b"):
        assert site.api.post(MESSAGES, content=cut, headers={"Content-Type": kind}).status_code == 400
    assert list(site.hub.home.glob("chats/default/files/*")) == [] and site.hub.records() == []


def test_a_page_shows_whatever_a_log_holds(site):
    odd = {"role": "future", "content": "\ud800 half", "files": 7, "buttons": [1], "timestamp": {}, "novel": [1, 2]}
    site.seed("odd", [odd, {}, {"role": "user", "content": None, "files": [{"path": "files/a", "size": "x"}]}])
    page = site.api.get("/chats/odd").text
    assert "Future" in page and "half" in page and "novel" in page


def test_another_agent_ends_the_wait_for_a_quota(site):
    hub = make_warm(site.hub)
    (hub.root / "quota").write_text(str(time.time() + 3600))
    hub.agent("echo free", "other")
    message = hub.post("hi")
    hub.wait_for(source="parked")
    assert site.api.put("/api/chats/default/agent", json={"agent": "other"}).status_code == 200
    assert hub.outcome(message)["content"] == "free\n"


def test_what_an_agent_says_during_a_turn_shows_as_its_own(site):
    site.hub.agent("clawmini-lite log halfway; clawmini-lite reply nearly")
    site.hub.send("go")
    assert site.api.get("/chats/default/records").text.count("Agent&#39;s note") == 2
