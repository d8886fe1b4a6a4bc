"""Settings for receivers."""

from monitor.settings.base import Section


class NotifySettings(Section):
    """Who hears of alerts."""
