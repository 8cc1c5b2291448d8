from datetime import UTC, datetime

from adapters.core.incoming.history import sift
from adapters.core.messages import DM, Received


def test_a_stored_message_vouches_only_for_its_own_conversation():
    places = {"handled": "thread", "missed": DM, "stored": "thread"}
    history = [Received(name, "owner", name, datetime.now(UTC), place) for name, place in places.items()]
    assert [each.id for each in sift(history, lambda each: each.id == "stored").new] == ["missed"]
