"""The settings in `adapters/<name>/config.json` that every platform has."""

from pydantic import BaseModel, ConfigDict, Field, SecretStr
from pydantic.alias_generators import to_camel


class AdapterConfig(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, coerce_numbers_to_str=True, extra="allow")

    bot_token: SecretStr = SecretStr("")
    authorized_user_id: str = ""
    chat_id: str = "default"
    debounce_ms: int = Field(default=1000, ge=0)
    api_base_url: str | None = None
    proxy: str | None = None
