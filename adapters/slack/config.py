"""The settings in `adapters/slack/config.json`."""

import re
from typing import Annotated

from pydantic import SecretStr, field_validator

from adapters.core.config import PLACEHOLDER, AdapterConfig, Trimmed
from hub.api import protect

USER_ID = re.compile(r"[UW][A-Z0-9]+")


class SlackConfig(AdapterConfig):
    app_token: Annotated[SecretStr, Trimmed] = SecretStr("")

    @field_validator("app_token")
    @classmethod
    def _an_app_token(cls, token: SecretStr) -> SecretStr:
        if not re.fullmatch(r"(xapp-[!-~]+)?", token.get_secret_value()):
            raise ValueError("an app-level token is one word that starts with xapp-")
        protect(token.get_secret_value())
        return token

    @field_validator("authorized_user_id")
    @classmethod
    def _a_member_id(cls, value: str) -> str:
        if value and not value.startswith(PLACEHOLDER) and not USER_ID.fullmatch(value):
            raise ValueError("this must be your member id, such as U012AB3CD; `clawmini pair slack` finds it")
        return value
