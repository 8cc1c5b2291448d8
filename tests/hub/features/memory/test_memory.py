"""Memories and search, as the owner uses them."""

import contextlib
import json
import sqlite3
import unicodedata

from tests.harness import until


def found(hub, query, chat=None):
    """Everything that /search finds, once the index is complete."""
    return until(
        lambda: "still being indexed" not in (text := hub.send(f"/search {query}", chat=chat)["content"]) and text
    )


def held(hub):
    """The texts in the index, read without a search."""
    with contextlib.closing(sqlite3.connect(hub.home / "state/search.db")) as db:
        return " ".join(text for (text,) in db.execute("SELECT text FROM entries"))


def test_a_memory_is_a_file_that_can_be_listed_edited_and_forgotten(hub):
    hub.start().send("/memory add Mara drinks oolong")
    (path,) = hub.home.glob("memory/default/*.md")
    assert "oolong" in found(hub, "oolong")
    path.write_text(path.read_text().replace("oolong", "sencha"))
    assert found(hub, "oolong") == "Nothing was found."
    assert "Mara drinks sencha" in found(hub, "what does Mara drink?")
    listing = hub.send("/memory")
    assert "sencha" in listing["content"]
    hub.send(listing["buttons"][0]["command"])
    assert not path.exists()
    assert found(hub, "sencha") == "Nothing was found."
    assert hub.send("/memory forget ../../settings")["outcome"] == "failed"


def test_the_hubs_own_notices_are_not_found(hub):
    hub.configure(startupReport="always")
    assert "has started" in hub.start().wait_for(source="startup")["content"]
    assert found(hub, "started") == "Nothing was found."


def test_a_new_session_starts_with_the_five_most_important_memories(hub):
    hub.agent('cat "$CLAW_MESSAGE_FILE"', commands={"append": 'cat "$CLAW_MESSAGE_FILE"'})
    for name, importance in enumerate([5, 1, 4, 2, 5, 4]):
        hub.write(
            f"memory/default/{name}.md", f"\ufeff---\r\nimportance: {importance}\r\ntopics: a, b\r\n---\r\nfact {name}"
        )
    hub.write("memory/default/plain note.md", "fact 6")
    hub.write("memory/default/broken.md", "---\nimportance: 9\n---\nfact 7")
    hub.write("memory/other/secret.md", "---\nimportance: 5\n---\nfact 8")
    first = hub.start().send("hello")["content"]
    assert [n for n in range(9) if f"fact {n}" in first] == [0, 2, 4, 5, 6]
    assert first.endswith("hello")
    assert hub.send("again")["content"] == "again"
    assert "broken.md: importance" in hub.send("/memory")["content"]


def test_words_are_found_whatever_their_accents_case_or_script(hub):
    hub.agent("echo ok")
    hub.start()
    queries = {
        "Le CAFÉ de Zoë": ["cafe", "café ZOE", unicodedata.normalize("NFD", "zoë")],
        "Große Straße in Łódź": ["strasse", "lodz"],
        "Ёлка и ΟΔΌΣ": ["елка", "οδος"],
        "明天去北京开会": ["北京", "会", "北京 开会"],
        "東京でコーヒーを飲むiPhone": ["東京", "コーヒー", "ｺｰﾋｰ", "iphone"],
        "서울에서 만나요": ["서울"],
        "मुझे किताब चाहिए": ["किताब"],
        "two meetings on load_user_row at 20°C 🚀": ["meeting", "load_user_row", "🚀", "20"],
    }
    for text in queries:
        hub.send(text)
    for text, wanted in queries.items():
        for query in wanted:
            assert [other for other in queries if other in found(hub, query)] == [text], query
    assert found(hub, "京北") == "Nothing was found."


def test_any_query_is_text(hub):
    hub.agent("echo ok")
    hub.start().send('near the door AND not "open"')
    for query in ['"open', "NEAR(the door)", "door AND", "NOT door", "-door*", "^door", "(door", "{door}:"]:
        assert "near the door" in found(hub, query), query
    for query in ["*", '""', "source: 1", "door OR window", "'; DROP TABLE entries; --", "a\0b"]:
        assert found(hub, query) == "Nothing was found.", query
    assert "2,000 characters" in hub.send("/search " + "x " * 1001)["error"]


def test_hits_come_newest_first_across_chats_and_show_the_place_in_a_long_text(hub):
    hub.agent("echo ok")
    hub.start()
    for chat, text in (("b", "kiwi one"), ("a", "x " * 5000 + "kiwi two " + "y " * 5000), ("b", "kiwi three")):
        hub.send(text, chat=chat)
    text = found(hub, "kiwi")
    assert text.index("kiwi three") < text.index("kiwi two") < text.index("kiwi one")
    assert found(hub, "kiwi") == text  # a search is not itself found


def test_the_index_can_be_deleted_or_damaged(hub):
    hub.start().send("kiwi")
    hub.send("/memory Add kiwi too")
    assert "kiwi too" in (before := found(hub, "kiwi"))
    (hub.home / "state/search.db").unlink()
    assert found(hub, "kiwi") == before
    hub.stop()
    (hub.home / "state/search.db").write_bytes(b"not a database" * 1000)
    assert found(hub.start(), "kiwi") == before


def test_a_deleted_chat_is_not_found_even_when_its_name_is_used_again(hub):
    hub.start().send("kiwi", chat="side")
    assert "kiwi" in found(hub, "kiwi")
    hub.stop()
    hub.cli("chats", "delete", "side")
    hub.start().send("mango " * 500, chat="side")
    assert found(hub, "kiwi") == "Nothing was found."
    assert "mango" in found(hub, "mango")
    hub.cli("chats", "delete", "side")
    assert found(hub, "mango") == "Nothing was found."


def test_a_backlog_is_indexed_unasked_and_what_is_removed_does_not_linger(hub):
    hub.agent("echo ok")
    hub.start().send("/memory add mango")
    hub.send("kiwi " * 30_000, chat="side")
    hub.stop()
    hub.start().send("plum " * 30_000, chat="third")  # neither is enough alone
    until(lambda: hub.read("state/search.json"))
    assert all(word in held(hub) for word in ("mango", "kiwi", "plum"))
    hub.send(hub.send("/memory")["buttons"][0]["command"])
    until(lambda: "mango" not in held(hub))
    hub.stop()
    hub.cli("chats", "delete", "side")
    hub.start()
    until(lambda: "kiwi" not in held(hub))
    assert "plum" in held(hub)


def test_an_old_log_with_odd_lines_is_indexed_in_the_background(hub):
    records = [{"id": str(n), "role": "user", "content": f"word{n} filler " * 10} for n in range(5000)]
    records += [{"content": "half \ud83d kiwi", "timestamp": 7}, {"content": ["kiwi"], "role": "new"}]
    records += [{"role": "log", "source": "voice", "messageId": "1", "transcript": "spoken mango"}]
    hub.write("chats/old/chat.jsonl", "torn {\n" + "".join(json.dumps(record) + "\n" for record in records) + '{"to')
    hub.start()
    assert found(hub, "word0").count("in `old`") == found(hub, "word4999").count("in `old`") == 1
    assert found(hub, "kiwi").count("in `old`") == 2
    assert "You in `old`" in found(hub, "mango")


def test_an_agent_searches_only_its_own_memories_and_its_own_chat(hub):
    for name in (None, "other"):
        hub.agent('eval "$(tail -n 1 "$CLAW_MESSAGE_FILE")" 2>&1; true', name)
    hub.start().send("clawmini-lite memory add 'kiwi of another' -i 5", agent="other", chat="side")
    hub.send(": kiwi said elsewhere", chat="third")
    hub.send(": kiwi said here")
    hub.send("clawmini-lite memory add 'kiwi of mine' -t fruit")
    hits = hub.send("clawmini-lite memory search kiwi")["content"]
    assert [text in hits for text in ("of mine", "said here", "of another", "elsewhere")] == [True, True, False, False]
    assert "of mine" in found(hub, "#fruit")
    (theirs,) = hub.home.glob("memory/other/*.md")
    assert "no memory" in hub.send(f"clawmini-lite memory forget {theirs.stem}")["content"]
    hub.send(f"clawmini-lite memory forget ../other/{theirs.stem}")
    assert theirs.exists()


def test_a_shared_memory_reaches_every_agent(hub):
    hub.agent('cat "$CLAW_MESSAGE_FILE"; clawmini-lite memory search pnpm', "other")
    hub.start().send("/memory share I use pnpm")
    assert hub.send("hi", chat="side", agent="other")["content"].count("I use pnpm") == 2
    hub.send(hub.send("/memory shared")["buttons"][0]["command"])
    assert "pnpm" not in hub.send("/new hi", chat="third", agent="other")["content"].replace("search pnpm", "")


def test_only_an_agent_with_all_its_rights_writes_the_shared_memories(hub):
    obey = 'eval "$(tail -n 1 "$CLAW_MESSAGE_FILE")" 2>&1; true'
    hub.agent(obey)
    hub.agent(obey, "reader", access="read-only")
    hub.start().send("clawmini-lite memory add I use pnpm --shared")

    assert "can only read" in hub.send("clawmini-lite memory add I use yarn --shared", agent="reader")["content"]
    listed = hub.send("clawmini-lite memory list --shared", agent="reader")["content"]
    assert "pnpm" in listed
    assert "yarn" not in listed
