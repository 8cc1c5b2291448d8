"""How much a chat's agents may ask for."""

from hub.api.rates import Allowance


class Rates:
    def __init__(self) -> None:
        self.requests = Allowance("requests", 600, 20)
        self.notices = Allowance("messages to the user", 100, 1)
        self.bytes = Allowance("bytes", 500e6, 1e9 / 3600)
