"""A daemon's verdicts, figures and alerts as a document."""

from collections import defaultdict
from collections.abc import Sequence

from monitor.document import (
    Block,
    Bullets,
    Cell,
    Document,
    Heading,
    Paragraph,
    Table,
    Toned,
    moment,
    number,
    percent,
    state,
)
from monitor.policy import ALL
from monitor.snapshot import Alert, Figures, StatsDocument, Verdict

_WORST_FIRST = ("no-go", "undecided", "go")
_REASONS_IN_OVERVIEW = 3
_STRATA_NAMED = 5


def overview(stats: StatsDocument) -> Document:
    """Every config in one table, and the main reasons for each."""
    if not stats.findings:
        return [Paragraph("No events yet. Try `monitor send FILE`."), *_notices(stats)]
    blocks: list[Block] = [verdict_table(stats)]
    for verdict in worst_first(stats):
        reasons = _reasons(verdict)[:_REASONS_IN_OVERVIEW]
        if more := len(verdict.reasons) - len(reasons):
            reasons.append(f"and {more} more, which `monitor status CONFIG` lists")
        blocks += [Heading((verdict.config, ": ", state(verdict.verdict)), 2), Bullets(reasons)]
    return [*blocks, *_notices(stats)]


def verdict_table(stats: StatsDocument) -> Table:
    """Each config's verdict, beside the figures of its first gated measure."""
    leading: dict[tuple[str, str], Figures] = {}
    for row in sorted(stats.series, key=lambda row: (not row.tickets, not row.gates)):
        if row.stratum == ALL:
            leading.setdefault((row.config, row.window), row)
    rows: list[list[Cell]] = []
    for verdict in worst_first(stats):
        shown = leading.get((verdict.config, verdict.window))
        figures = [shown.measure, *_figures(shown)] if shown else [None] * 5
        rows.append([verdict.config, state(verdict.verdict), verdict.window, *figures])
    edge = _edge_name(list(leading.values()))
    return Table(["config", "verdict", "window", "measure", "tickets", "mean", "sigma", edge], rows)


def config_status(stats: StatsDocument, verdict: Verdict, alerts: Sequence[Alert]) -> Document:
    """One config in full, over its verdict's window."""
    blocks: list[Block] = [
        Heading((verdict.config, ": ", state(verdict.verdict))),
        Bullets(_reasons(verdict)),
    ]
    if verdict.tickets:
        span = f"from {moment(verdict.since)} to {moment(verdict.until)}"
        blocks.append(Paragraph(f"Window {verdict.window}: {verdict.tickets:,} tickets {span}."))
    series = [row for row in stats.series if row.window == verdict.window]
    if whole := [row for row in series if row.stratum == ALL]:
        blocks.append(_measure_table(whole))
    if gates := [gate for row in whole for gate in _gate_rows(row)]:
        blocks += [
            Heading("Gates", 2),
            Table(["measure", "gate", "figure", "limit", "state"], gates),
        ]
    strata = [row for row in series if row.stratum != ALL and row.gates and row.tickets]
    if len({row.stratum for row in strata}) > 1:
        blocks += [Heading("Strata", 2), _strata_table(strata)]
    if alerts:
        blocks += [Heading("Firing", 2), _alert_table(alerts)]
    return [*blocks, *_notices(stats)]


def worst_first(stats: StatsDocument) -> list[Verdict]:
    return sorted(stats.findings.values(), key=lambda v: (_WORST_FIRST.index(v.verdict), v.config))


def _edge_name(series: Sequence[Figures]) -> str:
    return (
        "floor/ceiling" if any(row.ceiling is not None and row.gates for row in series) else "floor"
    )


def _figure(row: Figures, gate: str) -> float | None:
    return row.quantiles.get(gate) if gate in row.quantiles else getattr(row, gate)


def _figures(row: Figures) -> list[Cell]:
    def toned(gate: str) -> Cell:
        value = _figure(row, gate)
        return Toned(number(value), state(row.gates[gate]).tone) if gate in row.gates else value

    edge = "floor" if row.ceiling is None else "ceiling"
    return [row.tickets, toned("mean"), toned("sigma"), toned(edge)]


def _measure_table(series: Sequence[Figures]) -> Table:
    return Table(
        ["measure", "tickets", "scored", "mean", "with failures", "ticket sigma", "periods", "p95"],
        [
            [
                row.measure,
                row.tickets,
                percent(row.scored_share),
                row.mean,
                row.mean_with_failures,
                row.ticket_sigma,
                row.periods,
                row.quantiles.get("p95"),
            ]
            for row in series
        ],
    )


def _gate_rows(row: Figures) -> list[list[Cell]]:
    return [
        [
            row.measure,
            gate,
            _figure(row, gate),
            row.limits.get(gate),
            (state(standing), f": {row.lacks[gate]}" if gate in row.lacks else ""),
        ]
        for gate, standing in row.gates.items()
    ]


def _strata_table(series: Sequence[Figures]) -> Table:
    def breaches(row: Figures) -> str:
        return ", ".join(
            f"{gate} (advisory)" if gate in row.advisory else gate
            for gate, standing in row.gates.items()
            if standing == "breach"
        )

    measures = list(dict.fromkeys(row.measure for row in series))
    ordered = sorted(series, key=lambda row: (measures.index(row.measure), -row.tickets))
    return Table(
        ["measure", "stratum", "tickets", "mean", "sigma", _edge_name(series), "breached"],
        [[row.measure, row.stratum, *_figures(row), breaches(row)] for row in ordered],
    )


def _alert_table(alerts: Sequence[Alert]) -> Table:
    """One row for an alert that fires in several strata."""
    groups: dict[tuple[str, ...], list[Alert]] = defaultdict(list)
    for alert in alerts:
        groups[alert.severity, alert.alertname, alert.measure, alert.window].append(alert)
    rows: list[list[Cell]] = []
    for (severity, *labels), group in sorted(groups.items()):
        strata = sorted(alert.stratum for alert in group)
        more = len(strata) - _STRATA_NAMED
        named = ", ".join(strata[:_STRATA_NAMED]) + (f" and {more} more" if more > 0 else "")
        rows.append([state(severity), *labels, moment(min(a.started_at for a in group)), named])
    return Table(["severity", "alert", "measure", "window", "since", "strata"], rows)


def _reasons(verdict: Verdict) -> list[str]:
    """Without the config's name, under which they stand."""
    names = f"{verdict.config}: ", f"{verdict.config} / "
    return [reason.removeprefix(names[0]).removeprefix(names[1]) for reason in verdict.reasons]


def _notices(stats: StatsDocument) -> Document:
    advice = [
        f"{feed.config}, {feed.measure}: {feed.advice}" for feed in stats.feeds if feed.advice
    ]
    notices = [*stats.notices, *advice]
    return [Heading("Notices", 2), Bullets(notices)] if notices else []
