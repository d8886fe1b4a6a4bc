// The five charts. Each turns the model and a palette into a caption, traces and a layout.

import { label } from "./plot.js";
import { capital, count, edgeOf, number, periodName, plural, toneOf } from "./words.js";

const MOST_NAMED_CONFIGS = 8;
const SYMBOLS = { go: "circle", undecided: "diamond-open", "no-go": "x" };
const HOVER = "%{hovertext}<extra></extra>";

const sum = (values) => values.reduce((total, value) => total + value, 0);
const withMeans = (periods) => periods.filter((period) => period.mean != null);
const times = (periods) => periods.map((period) => label(period.name, Infinity));
const fade = (colour, opacity) => colour + Math.round(255 * opacity).toString(16).padStart(2, "0");
const unitOf = ({ detail }) => (detail.names ? "run" : periodName(detail.period_seconds));
const timeAxis = ({ detail, periods }) => ({
  ...(detail.names ? { type: "category", categoryarray: times(periods) } : { type: "date" }),
  title: detail.period_seconds < 86_400 ? "UTC" : undefined,
  showgrid: false,
  nticks: 7,
});
const needsPeriods = (chart) => (model, colours) =>
  model.row?.mean != null && withMeans(model.periods).length
    ? chart(model, colours)
    : { caption: "No tickets in this window." };

/** A hollow marker is a period too thin to count towards sigma. */
function periodLine(name, periods, colour, symbol = "circle") {
  const describe = (p) => `${label(p.name)}<br>${number(p.mean)} over ${plural(p.tickets, "ticket")}`;
  return {
    name,
    x: times(periods),
    y: periods.map((period) => period.mean),
    mode: "lines+markers",
    line: { color: colour, width: 1.75 },
    marker: { size: 6, symbol: periods.map((p) => (p.counted ? symbol : `${symbol}-open`)) },
    hovertext: periods.map(describe),
    hovertemplate: HOVER,
  };
}

function level(name, periods, value, colour, dash) {
  const x = times([periods[0], periods.at(-1)]);
  const line = { color: colour, width: 1.5, dash };
  return { name, x, y: [value, value], mode: "lines", line, hoverinfo: "skip" };
}

function scores(model, colours) {
  const { view, row, periods, besidePeriods } = model;
  const means = withMeans(periods).map((period) => period.mean);
  const hasBeside = withMeans(besidePeriods).length > 0;
  const thin = withMeans(periods).some((period) => !period.counted);
  return {
    caption:
      `Each ${unitOf(model)}'s mean ${view.measure} ran from ${number(Math.min(...means))}` +
      ` to ${number(Math.max(...means))}.${thin ? " Hollow points are too thin to count in sigma." : ""}`,
    traces: [
      periodLine(label(view.config), periods, colours.main),
      hasBeside && periodLine(label(view.beside), besidePeriods, colours.other, "square"),
      level(`mean ${number(row.mean)}`, periods, row.mean, colours.ink, "dash"),
    ].filter(Boolean),
    layout: { showlegend: true, xaxis: timeAxis(model), yaxis: { title: view.measure } },
  };
}

function deviations(model, colours) {
  const periods = withMeans(model.periods);
  const gaps = periods.map((period) => period.mean - model.row.mean);
  const squares = gaps.map((gap) => gap ** 2);
  const bars = (name, y, colour, yaxis) => ({
    type: "bar",
    name,
    x: times(periods),
    y,
    yaxis,
    width: model.detail.names ? 0.75 : 750 * model.detail.period_seconds,
    marker: { color: colour, opacity: periods.map((period) => (period.counted ? 1 : 0.35)) },
    hovertext: periods.map((period, i) => `${label(period.name)}<br>${name} ${number(y[i])}`),
    hovertemplate: HOVER,
  });
  const share = Math.max(...squares) / sum(squares);
  const worst = ` The furthest ${unitOf(model)} makes ${Math.round(100 * share)}% of their sum.`;
  return {
    caption: `Raw deviations cancel out; squares do not.${share > 0 && gaps.length > 1 ? worst : ""}`,
    traces: [bars("deviation", gaps, colours.main, "y"), bars("squared", squares, colours.quiet, "y2")],
    layout: {
      showlegend: false,
      xaxis: { ...timeAxis(model), anchor: "y2" },
      yaxis: { title: "raw", domain: [0.46, 1], zeroline: true },
      yaxis2: { title: "squared", domain: [0, 0.38], rangemode: "tozero" },
    },
  };
}

function histograms(model, colours) {
  const { bucket_edges: edges, bucket_counts: counts } = model.detail;
  const used = [counts.findIndex(Boolean), counts.findLastIndex(Boolean) + 1];
  const names = [...edges.map((edge) => `≤${Number(edge.toPrecision(4))}`), `>${edges.at(-1)}`];
  const unit = unitOf(model);
  const { period_sigma: periodSigma, ticket_sigma: ticketSigma } = model.row;
  return {
    caption: `With sampling noise left in, ${unit} means have a sigma of ${number(periodSigma)}, and tickets ${number(ticketSigma)}.`,
    traces: [
      {
        type: "histogram",
        name: "periods",
        x: withMeans(model.periods).map((period) => period.mean),
        nbinsx: 14,
        marker: { color: colours.main },
        hovertemplate: `%{y} at %{x}<extra></extra>`,
      },
      {
        type: "bar",
        name: "tickets",
        x: names.slice(...used),
        y: counts.slice(...used),
        xaxis: "x2",
        yaxis: "y2",
        marker: { color: colours.quiet },
        hovertemplate: "%{y:,} in the bucket %{x}<extra></extra>",
      },
    ],
    layout: {
      showlegend: false,
      bargap: 0.08,
      xaxis: { title: `${capital(unit)} means`, domain: [0, 0.44] },
      yaxis: { title: "count" },
      xaxis2: { title: "Single tickets", domain: [0.56, 1], type: "category", anchor: "y2", nticks: 6 },
      yaxis2: { anchor: "x2" },
    },
  };
}

function bands(model, colours) {
  const { view, row, periods } = model;
  if (row.sigma == null) return { caption: "There are too few periods for a sigma yet." };
  const [start, end] = times([periods[0], periods.at(-1)]);
  const band = (sigmas) => ({
    name: `±${sigmas}σ`,
    showlegend: false,
    x: [start, end, end, start],
    y: [-1, -1, 1, 1].map((side) => row.mean + side * sigmas * row.sigma),
    mode: "none",
    fill: "toself",
    fillcolor: fade(colours.main, 0.22 - 0.045 * sigmas),
    hoverinfo: "skip",
  });
  const edge = edgeOf(row);
  const limit = row.limits[edge];
  const side = edge === "floor" ? "under" : "over";
  const known = withMeans(periods);
  const beyond = known.filter(({ mean }) => (edge === "floor" ? mean < limit : mean > limit));
  const inside = [1, 2, 3].map((sigmas) => {
    const within = known.filter(({ mean }) => Math.abs(mean - row.mean) <= sigmas * row.sigma);
    return `${Math.round((100 * within.length) / known.length)}%`;
  });
  const marks = {
    ...periodLine(`${side} it`, beyond, colours.bad),
    mode: "markers",
    marker: { symbol: "x", size: 10, color: colours.bad },
  };
  const gated = limit != null;
  return {
    caption:
      `Mean ± 1, 2 and 3σ hold ${inside[0]}, ${inside[1]} and ${inside[2]} of ${plural(known.length, unitOf(model))}.` +
      (gated ? ` ${capital(side)} the ${edge} limit: ${count(beyond.length)}.` : ""),
    traces: [
      ...[1, 2, 3].map(band),
      { ...periodLine("periods", periods, colours.main), showlegend: false },
      ...(gated ? [level(`${edge} limit ${limit}`, periods, limit, colours.bad, "dash"), marks] : []),
    ],
    layout: { showlegend: true, xaxis: timeAxis(model), yaxis: { title: view.measure } },
  };
}

/** The corners of the region in which every gate passes, up to `reach` where a side is open. */
function deployZone({ limits, gates }, lowerIsBetter, reach) {
  if (!Object.keys(gates).some((gate) => gate !== "p95")) return null;
  // Mirrored where lower is better, so that one rule serves both directions.
  const sign = lowerIsBetter ? -1 : 1;
  const best = sign * reach.mean;
  const least = sign * (limits.mean ?? -sign * Infinity);
  const floor = sign * (limits.floor ?? limits.ceiling ?? -sign * Infinity);
  const top = Math.min(limits.sigma ?? reach.sigma, (best - floor) / 3);
  const knee = Math.max(0, Math.min(top, (least - floor) / 3 || 0));
  const left = [0, knee, top].map((sigma) => [Math.max(least, floor + 3 * sigma, sign * reach.worst), sigma]);
  const corners = [...left, [best, top], [best, 0], left[0]];
  return { x: corners.map(([mean]) => sign * mean), y: corners.map(([, sigma]) => sigma) };
}

function zone({ view, peers, verdicts }, colours) {
  const placed = peers.filter((peer) => peer.sigma != null);
  if (!placed.length) return { caption: "No config has enough periods for a sigma yet." };
  const own = peers.find((peer) => peer.config === view.config) ?? placed[0];
  const lowerIsBetter = edgeOf(placed[0]) === "ceiling";
  const { mean, sigma, floor, ceiling } = own.limits;
  const edge = floor ?? ceiling;
  const knee = edge + (lowerIsBetter ? -3 : 3) * (sigma ?? 0);
  const means = [...placed.map((peer) => peer.mean), mean ?? edge, knee].filter(Number.isFinite);
  const [low, high] = [Math.min(...means), Math.max(...means)];
  const margin = 0.4 * (high - low || Math.abs(high) / 10 || 1);
  const range = [low - margin, high + margin];
  const top = 1.25 * Math.max(sigma ?? 0, ...placed.map((peer) => peer.sigma)) || 1;
  const [worst, best] = lowerIsBetter ? range.toReversed() : range;
  const region = deployZone(own, lowerIsBetter, { mean: best, worst, sigma: top });

  const verdictOf = new Map(verdicts.map(({ config, verdict }) => [config, verdict]));
  const named = placed.filter(
    ({ config }) => placed.length <= MOST_NAMED_CONFIGS || [view.config, view.beside].includes(config),
  );
  // A name goes on the side away from the nearest other name.
  const sideOf = (peer) => {
    const away = (other) => Math.hypot((other.mean - peer.mean) / margin, (other.sigma - peer.sigma) / top);
    const [nearest] = named.filter((other) => other !== peer).sort((a, b) => away(a) - away(b));
    const isLeft = nearest && (nearest.mean - peer.mean || named.indexOf(nearest) - named.indexOf(peer)) > 0;
    return isLeft ? "middle left" : "middle right";
  };
  const groups = Map.groupBy(placed, (peer) => verdictOf.get(peer.config) ?? "undecided");
  const points = [...groups].map(([verdict, group]) => ({
    name: verdict,
    x: group.map((peer) => peer.mean),
    y: group.map((peer) => peer.sigma),
    mode: "markers+text",
    text: group.map((peer) => (named.includes(peer) ? label(peer.config, 16) : "")),
    textposition: group.map(sideOf),
    textfont: { color: colours.ink },
    cliponaxis: false,
    marker: {
      symbol: SYMBOLS[verdict],
      size: group.map((peer) => (named.includes(peer) ? 11 : 6)),
      opacity: group.map((peer) => (named.includes(peer) ? 1 : 0.45)),
      line: { width: verdict === "undecided" ? 1.5 : 0 },
      color: colours[toneOf(verdict)],
    },
    hovertext: group.map((p) => `${label(p.config, 60)}<br>mean ${number(p.mean)}, sigma ${number(p.sigma)}`),
    hovertemplate: HOVER,
  }));
  const area = region && {
    ...region,
    name: "deploy zone",
    mode: "lines",
    line: { color: colours.good, width: 1 },
    fill: "toself",
    fillcolor: fade(colours.good, 0.12),
    hoverinfo: "skip",
  };
  const missing = verdicts.length - placed.length;
  return {
    caption:
      (area ? `Inside the zone, ${view.measure} meets this config's limits.` : `No limits are set on ${view.measure}.`) +
      (missing ? ` ${plural(missing, "config")} with no sigma yet ${missing > 1 ? "are" : "is"} left out.` : ""),
    traces: [area, ...points].filter(Boolean),
    layout: {
      showlegend: true,
      xaxis: { title: `mean ${view.measure}`, range },
      yaxis: { title: "sigma", range: [0, top] },
    },
  };
}

/** By the id of each one's figure. */
export const CHARTS = {
  scores: needsPeriods(scores),
  zone,
  bands: needsPeriods(bands),
  deviations: needsPeriods(deviations),
  histograms: needsPeriods(histograms),
};
