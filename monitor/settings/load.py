"""Reads settings, and turns any mistake into one line that names the key."""

import os
import re
import tomllib
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_settings import (
    BaseSettings,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    SettingsError,
)

from monitor.errors import UserError
from monitor.settings.schema import Settings
from monitor.text import printable

DEFAULT_FILE = Path("monitor.toml")
_PREFIX = "MONITOR_"
# The commands' own variables, and those that Kubernetes sets for a Service named monitor.
_NOT_SETTINGS = re.compile(
    r"url|token|settings|(\w+_)?(service_(host|port\w*)|port_\d+_(tcp|udp)\w*)"
)


class _Layered(BaseSettings, Settings):
    model_config = SettingsConfigDict(env_prefix=_PREFIX, env_nested_delimiter="__")

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return env_settings, init_settings


def load_settings(path: Path | None = None) -> Settings:
    """The defaults, under the file, under the environment. Raises UserError."""
    if path is None and DEFAULT_FILE.is_file():
        path = DEFAULT_FILE
    document = {} if path is None else _read(path)
    for variable, value in os.environ.items():
        key = variable.removeprefix(_PREFIX).lower().partition("__")[0]
        if not variable.startswith(_PREFIX) or key in Settings.model_fields:
            continue
        if not (_NOT_SETTINGS.fullmatch(key) or value.startswith(("tcp://", "udp://"))):
            raise UserError(f"settings: {printable(variable)}: unknown key")
    # BaseSettings would take a key such as _env_file for one of its own arguments.
    for key in document.keys() - Settings.model_fields.keys():
        raise UserError(f"settings: {printable(key)}: unknown key")
    try:
        return _Layered(**document)
    except ValidationError as error:
        raise UserError(f"settings: {printable(_first_mistake(error))}") from None
    except SettingsError as error:
        raise UserError(f"settings: {error}; a list or table is written as JSON") from None


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UserError(f"settings: cannot read {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise UserError(f"settings: {path} is not TOML in UTF-8: {printable(str(error))}") from None


def _first_mistake(error: ValidationError) -> str:
    mistake = error.errors(include_input=False)[0]
    message = mistake["msg"].removeprefix("Value error, ")
    if mistake["type"] == "extra_forbidden":
        message = "unknown key"
    key = ".".join(map(str, mistake["loc"]))
    return f"{key}: {message}" if key else message
