import json
import os
import subprocess
import sys

from tests import needs


def test_a_log_shows_while_the_run_goes_on(hub):
    hub.agent("clawmini-lite log half way; while [ ! -e go ]; do sleep 0.05; done; echo done")
    message = hub.start().post("work")
    assert hub.wait_for(source="log", content="half way")["messageId"] == message
    (hub.root / "go").touch()
    assert hub.outcome(message)["content"] == "done\n"


@needs.sandbox
def test_lite_works_in_the_sandbox(hub):
    hub.agent("echo hello > a.txt; clawmini-lite reply -f a.txt from inside", sandbox=True)
    assert hub.start().send("go")["outcome"] == "answered"
    assert hub.records(source="reply", content="from inside")[0]["files"][0]["size"] == 6


def test_reply_sends_the_bytes_of_files(hub):
    data = os.urandom(3_000_000)
    (hub.root / "é chart.png").write_bytes(data)
    hub.agent("clawmini-lite reply -f 'é chart.png' -f 'é chart.png' Here it is")
    assert hub.start().send("go")["outcome"] == "answered"
    files = hub.records(source="reply", content="Here it is")[0]["files"]
    assert [(file["name"], file["mime"]) for file in files] == [("é_chart.png", "image/png")] * 2
    assert files[0]["path"] != files[1]["path"]
    assert all((hub.home / "chats/default" / file["path"]).read_bytes() == data for file in files)


def test_the_file_limit_from_both_sides(hub):
    for name, size in (("fits", 50_000_000), ("over", 50_000_001), ("huge", 900_000_000)):
        with (hub.root / name).open("wb") as file:
            file.truncate(size)
    hub.agent('clawmini-lite reply -f "$CLAW_CLI_MESSAGE"')
    hub.start()
    for name in ("over", "huge"):
        assert f"{name} is larger than 50 MB" in hub.send(name)["stderr"]
    assert not list((hub.home / "chats/default/files").iterdir())
    assert hub.send("fits")["outcome"] == "answered"


def test_bad_uploads_leave_nothing(hub, caller):
    api, broken = caller(), {"Content-Type": "multipart/form-data; boundary=b"}
    torn = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\nno end'
    assert api.post("/reply", {"files": ["/etc/hostname"]}).status_code == 400
    for content in (b"", b"nonsense", torn, b"--b--\r\n"):
        assert api.post("/reply", content=content, headers=broken).status_code == 400
    assert api.post("/reply", files=[("file", ("a", b"x"))] * 11).status_code == 413
    assert not list((hub.home / "chats/default").glob("files/*")) and not hub.records(source="reply")
    assert api.post("/reply", files={"file": ("../../../settings.json", b"x")}).status_code == 200
    assert hub.records(source="reply")[0]["files"][0]["path"].startswith("files/")


def test_history_pages_through_this_chat_only(hub):
    hub.agent('eval "clawmini-lite $CLAW_CLI_MESSAGE"', name="reader")
    hub.start().send("private", chat="other")
    for text in ("one", "two"):
        hub.send(text)
    page = json.loads(hub.send("history -n 3", agent="reader")["content"])
    assert [(m["role"], m["content"]) for m in page] == [("user", "two"), ("agent", "two"), ("user", "history -n 3")]
    earlier = json.loads(hub.send(f"history --before {page[0]['id']}")["content"])
    assert [m["content"] for m in earlier] == ["one", "one"]
    assert "no message" in hub.send(f"history --before {hub.records('other')[0]['id']}")["stderr"]


def test_history_holds_no_answer_to_the_owners_commands(hub):
    hub.agent("clawmini-lite history")
    hub.start()
    address = hub.send("/hooks add ci")["content"].split()[-2]
    assert "/hooks/ci/" in address

    page = json.loads(hub.send("history")["content"])

    assert [message["content"] for message in page] == ["/hooks add ci", "history"]


def test_export_lite(bare_hub):
    root, cli = bare_hub.root, bare_hub.cli
    for args, path in (((), "clawmini-lite"), (("bin/",), "bin/clawmini-lite"), (("-o", "a/lite"), "a/lite")):
        assert cli("export-lite", *args).stdout.strip() == str(root / path)
        assert os.access(root / path, os.X_OK)
    assert cli("export-lite", "--stdout").stdout == (root / "a/lite").read_text()
    assert b"jobs add" in subprocess.check_output([sys.executable, "-I", "-S", "clawmini-lite", "--help"], cwd=root)
    (root / "notes.md").write_text("mine")
    assert "is not a copy" in cli("export-lite", "notes.md", code=1).stderr
    assert (root / "notes.md").read_text() == "mine"
