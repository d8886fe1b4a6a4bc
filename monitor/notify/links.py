"""Where a message sends its reader."""

from dataclasses import dataclass
from urllib.parse import quote, urlencode

from monitor.settings.notify import NotifySettings
from monitor.snapshot import Alert


@dataclass(frozen=True)
class Links:
    settings: NotifySettings
    own_url: str

    @property
    def home(self) -> str:
        return self.settings.external_url or self.own_url.rstrip("/")

    def page(self, alert: Alert) -> str:
        view = {"config": alert.config, "measure": alert.measure, "window": alert.window}
        query = urlencode({key: value for key, value in view.items() if value}, quote_via=quote)
        return f"{self.home}/?{query}".removesuffix("?")

    def runbook(self, alert: Alert) -> str:
        page = self.settings.runbook_url or f"{self.home}/runbooks"
        return f"{page}#{alert.alertname.lower()}"

    def dashboard(self, alert: Alert) -> str:
        """Grafana where there is one, else the daemon's own page."""
        if not (self.settings.grafana_url and alert.config):
            return self.page(alert)
        config = quote(alert.config, safe="")
        return f"{self.settings.grafana_url}/d/stability-config?var-config={config}"

    def titled(self, alert: Alert) -> dict[str, str]:
        links = {"Runbook": self.runbook(alert), "Dashboard": self.dashboard(alert)}
        if links["Dashboard"] != self.page(alert):
            links["Status page"] = self.page(alert)
        return links
