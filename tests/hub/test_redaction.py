from hub.runtime.secrets import conceal, redact


def test_a_key_that_begins_with_another_is_redacted_whole():
    keys = ["made-up-key-for-redaction" + "x" * count for count in range(10)]
    for key in keys:
        conceal(key)
    assert {redact(key) for key in keys} == {"[redacted]"}
