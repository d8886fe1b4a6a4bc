"""Which of a config's resets an alert was judged under. Its state holds that across restarts."""

from monitor.snapshot import Alert
from monitor.tickets.roster import ConfigState


def reset_marks(config: ConfigState) -> dict[str, float | str]:
    return {} if config.since is None else {"reset_since": config.since}


def predates_reset(alert: Alert, config: ConfigState) -> bool:
    return config.since is not None and config.since != alert.state.get("reset_since")
