"""Refusals, in the form that the Bot API gives them."""


class ApiError(Exception):
    def __init__(self, status: int, description: str, **extra) -> None:
        self.status, self.body = status, {"ok": False, "error_code": status, "description": description, **extra}


def flood(seconds: int) -> ApiError:
    return ApiError(429, f"Too Many Requests: retry after {seconds}", parameters={"retry_after": seconds})


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise ApiError(400, f"Bad Request: {complaint}")
