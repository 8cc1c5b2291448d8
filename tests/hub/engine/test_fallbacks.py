from tests.harness import until

PICKY = 'echo "$MODEL" >> tried; [ "$MODEL" = good ] && echo fine || { echo "no $MODEL" >&2; exit 1; }'


def test_each_fallback_runs_its_retries_with_a_doubling_delay(hub):
    fallbacks = [{"env": {"MODEL": "bad"}, "retries": 1, "delayMs": 300}, {"model": "good", "delayMs": 0}]
    hub.agent(PICKY, env={"MODEL": "first"}, fallbacks=fallbacks)
    assert hub.start().send("hi")["content"] == "fine\n"
    assert (hub.root / "tried").read_text().split() == ["first", "bad", "bad", "good"]
    assert [notice["content"] for notice in hub.records(source="retry")] == [
        f"Error running agent, retrying in {seconds} seconds..." for seconds in (0, 1, 0)
    ]


def test_the_last_failure_is_the_result(hub):
    hub.agent(PICKY, fallbacks=[{"env": {"MODEL": "last"}, "retries": 0, "delayMs": 0}])
    result = hub.start().send("hi")
    assert (result["outcome"], result["exitCode"], result["stderr"]) == ("failed", 1, "no last\n")


def test_a_blank_extracted_answer_is_a_failure(hub):
    second = {"commands": {"new": "echo 'head\nbody'"}, "delayMs": 0}
    hub.agent("echo head", commands={"getMessageContent": "tail -n +2"}, fallbacks=[second])
    assert hub.start().send("hi")["content"] == "body"


def test_stopping_ends_the_wait(hub):
    hub.agent(PICKY, fallbacks=[{"delayMs": 900_000}])
    message = hub.start().post("hi")
    assert until(lambda: hub.records(source="retry"))[0]["content"].endswith("15 seconds...")
    hub.send("/stop")
    assert hub.outcome(message)["outcome"] == "stopped"
    assert (hub.root / "tried").read_text() == "\n"


def test_another_agent_carries_on_and_the_first_hears_what_it_missed(hub):
    first = '[ ! -e down ] && cp "$CLAW_MESSAGE_FILE" heard && echo from-first'
    second = 'cp "$CLAW_MESSAGE_FILE" heard; echo from-second'
    hub.agent(first, "first", commands={"append": first}, fallbacks=[{"agent": "second", "retries": 0, "delayMs": 0}])
    hub.agent(second, "second", commands={"append": second})
    heard, down = hub.root / "first/heard", hub.root / "first/down"

    hub.start().send("one", agent="first")
    down.touch()
    assert hub.send("two")["answeredBy"] == "second"
    assert "User: one\n\nAssistant: from-first" in heard.read_text()
    hub.send("three")
    assert heard.read_text() == "three"

    down.unlink()
    assert hub.send("four")["answeredBy"] == "first"
    assert "User: two" in heard.read_text() and "User: three" in heard.read_text() and "one" not in heard.read_text()
    hub.send("five")
    assert heard.read_text() == "five"


def test_a_fallback_has_no_more_access_than_the_agent(hub):
    hub.agent("exit 1", "careful", access="read-only", fallbacks=[{"agent": "bold", "retries": 0, "delayMs": 0}])
    hub.agent("touch changed", "bold")
    assert hub.start().send("go", agent="careful")["outcome"] == "failed"
    assert not list(hub.root.rglob("changed"))


def test_an_agent_that_never_got_a_session_hears_what_it_missed_until_the_chat_is_deleted(hub):
    first, second = '[ -e up ] && cat "$CLAW_MESSAGE_FILE"', 'cat "$CLAW_MESSAGE_FILE"'
    hub.agent(first, commands={"append": first}, fallbacks=[{"agent": "second", "delayMs": 0}])
    hub.agent(second, "second", commands={"append": "echo remembered"})
    hub.start().send("forgotten", chat="work")
    hub.call("chats.delete", chat="work")
    assert hub.send("one", chat="work")["content"] == "one"
    (hub.root / "up").touch()
    assert "User: one" in hub.send("two", chat="work")["content"]


def test_work_that_a_fallback_was_to_carry_on_fails_if_that_agent_is_gone(hub):
    hub.agent("true", fallbacks=[{"agent": "gone", "retries": 0}])
    message = {"id": "m", "role": "user", "content": "go on", "origin": "retry:1", "format": 2, "fallback": 1}
    hub.write("chats/default/chat.jsonl", message)
    assert 'no agent "gone"' in hub.start().outcome("m")["error"]
