"""The chats in a browser, and the REST API. `guard` decides who gets in; `service` lists everything behind it."""
