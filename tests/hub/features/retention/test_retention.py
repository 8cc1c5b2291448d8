import pytest

AT_ONCE = 1e-9  # days


@pytest.fixture
def hub(hub, tmp_path):
    hub.agent("head -c 2000000 /dev/zero | tr '\\0' x")
    for name in ("photo.jpg", "notes.txt"):
        (tmp_path / name).write_text(name)
    hub.start().send("look", chat="work", files=[str(tmp_path / "photo.jpg"), str(tmp_path / "notes.txt")])
    return hub


def names(folder):
    return sorted(path.name for path in folder.rglob("[!.]*") if path.is_file())


def test_a_retry_uses_the_same_copies(hub):
    hub.send("/retry", chat="work")
    hub.send("after", chat="work")
    assert names(hub.root / "clawmini-files") == ["notes.txt", "photo.jpg"]


def test_nothing_goes_before_its_time(hub):
    assert "removed: 0" in hub.cli("prune").stderr


def test_copies_and_output_go_but_not_what_was_sent_or_what_the_agent_changed(hub):
    (hub.root / "clawmini-files/notes.txt").write_text("the agent's work")
    hub.configure(retention={"copiesDays": AT_ONCE, "outputDays": AT_ONCE})
    hub.cli("prune")
    assert names(hub.root / "clawmini-files") == ["notes.txt"]
    assert names(hub.home / "chats/work/output") == []
    assert names(hub.home / "chats/work/files") == ["notes.txt", "photo.jpg"]


def test_what_was_sent_goes_when_the_owner_asks(hub):
    hub.configure(retention={"attachmentsDays": AT_ONCE})
    hub.cli("prune")
    assert names(hub.home / "chats/work/files") == []


def test_no_link_is_followed(hub, tmp_path):
    (hub.root / "clawmini-files").rename(tmp_path / "elsewhere")
    (hub.root / "clawmini-files").symlink_to(tmp_path / "elsewhere")
    hub.configure(retention={"copiesDays": AT_ONCE})
    hub.cli("prune")
    assert names(tmp_path / "elsewhere") == ["notes.txt", "photo.jpg"]
