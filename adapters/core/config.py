"""The settings in `adapters/<name>/config.json` that every platform has, with overrides from the environment."""

import os
from pathlib import Path
from typing import Annotated, Any, TypeVar
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, create_model, field_validator
from pydantic.alias_generators import to_camel

from hub.api import Id, Invalid, Model, Workspace, parse, protect, read_json
from hub.api.proxies import proxy_for_address

PLACEHOLDER = "YOUR_"


def _trimmed(value: object) -> object:
    return value.strip() if isinstance(value, str) else value


def _address(value: str) -> str:
    parts = urlsplit(value)
    if value and not (parts.scheme in ("http", "https", "socks5", "socks5h") and parts.hostname and parts.port != 0):
        raise ValueError("give a whole address, such as http://127.0.0.1:8081")
    return value


Trimmed = BeforeValidator(_trimmed)  # what is pasted often brings a space or a line end along
Address = Annotated[str, Trimmed, AfterValidator(_address)]


class AdapterConfig(Model):
    bot_token: Annotated[SecretStr, Trimmed] = SecretStr("")
    authorized_user_id: Annotated[str, Trimmed] = ""
    chat_id: Id = "default"
    debounce_ms: int = Field(default=1000, ge=0)
    api_base_url: Address | None = None
    proxy: Address | None = None

    @field_validator("bot_token")
    @classmethod
    def _one_word(cls, token: SecretStr) -> SecretStr:
        if not all("!" <= character <= "~" for character in token.get_secret_value()):
            raise ValueError("it holds a space or an invisible character; copy the token again")
        return token


C = TypeVar("C", bound=AdapterConfig)


def config_path(workspace: Workspace, name: str) -> Path:
    return workspace.adapter(name) / "config.json"


def raw_config(workspace: Workspace, name: str, model: type[AdapterConfig]) -> dict[str, Any]:
    return read_json(config_path(workspace, name)) | _overrides(name, model)


def load_config(workspace: Workspace, name: str, model: type[C]) -> C | None:
    """None if there is no token yet, or only a placeholder for one."""
    path = config_path(workspace, name)
    config = parse(model, raw_config(workspace, name, model), path)
    token = config.bot_token.get_secret_value()
    if not token or token.startswith(PLACEHOLDER):
        return None
    protect(token)
    protect(urlsplit(config.proxy or "").password or "")
    if not config.authorized_user_id or config.authorized_user_id.startswith(PLACEHOLDER):
        raise Invalid(f'{path}: without "authorizedUserId" nobody is let in. Run `clawmini pair {name}` to set it.')
    return config


def proxy_for(config: AdapterConfig, address: str) -> str | None:
    """The configured proxy, or else the one that HTTPS_PROXY, ALL_PROXY and NO_PROXY give for this address."""
    proxy = proxy_for_address(address, config.proxy)
    protect(urlsplit(proxy or "").password or "")
    return proxy


def _overrides(name: str, model: type[AdapterConfig]) -> dict[str, Any]:
    """`CLAWMINI_TELEGRAM_BOT_TOKEN` stands for `botToken`, and so on for every key."""
    prefix = f"CLAWMINI_{name.upper().replace('-', '_')}_"
    if not any(variable.startswith(prefix) for variable in os.environ):
        return {}  # and the import, which would slow every start, is saved
    from pydantic_settings import BaseSettings

    fields: dict[str, Any] = dict.fromkeys(model.model_fields, (str, ""))
    found = create_model("Overrides", __base__=BaseSettings, **fields)(_env_prefix=prefix)
    return {to_camel(key): value for key, value in found if value}
