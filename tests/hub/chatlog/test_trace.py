from hub.chatlog.trace import shortened


def test_output_that_a_driver_has_shortened_keeps_its_count():
    assert "[996,000 characters left out]" in shortened(shortened("x" * 1_000_000))
