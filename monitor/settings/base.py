"""What every section of the settings shares."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict

from monitor.durations import parse_duration


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        validate_default=True,
        use_attribute_docstrings=True,
        hide_input_in_errors=True,
    )


def is_off(value: Any) -> bool:
    """TOML has no null, so `false` switches a default off. The environment spells it as text."""
    return value is False or value == "false"


Duration = Annotated[float, BeforeValidator(lambda value: parse_duration(str(value)))]
"""Seconds, written with a unit."""
