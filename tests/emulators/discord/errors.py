"""Discord's error answers."""


class ApiError(Exception):
    def __init__(self, status, code, message, **extra):
        self.status, self.body = status, {"code": code, "message": message, **extra}


def require(condition, field, complaint):
    if not condition:
        raise ApiError(400, 50035, "Invalid Form Body", errors={field: {"_errors": [{"message": complaint}]}})
