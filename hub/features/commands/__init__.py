"""The chat commands that the engine itself answers, and the notices that go with them."""
