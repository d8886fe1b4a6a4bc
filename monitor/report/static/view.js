// What the reader has chosen to see. It lives in the address, so that a link shares it.

import { el } from "./dom.js";

const CHOICES = ["config", "measure", "window", "stratum", "beside"];

export function chosen() {
  const query = new URLSearchParams(location.search);
  return Object.fromEntries(CHOICES.map((name) => [name, query.get(name)]));
}

export function address(view) {
  const given = CHOICES.filter((name) => view[name] != null).map((name) => [name, view[name]]);
  return `?${new URLSearchParams(given)}`;
}

export const link = (view, ...text) => el("a", { href: address(view), "data-view": "" }, text);

/** Calls `changed()` after each new choice. `current()` is the view on screen. */
export function watchChoices(current, changed) {
  const go = (href) => {
    history.pushState(null, "", href);
    return changed();
  };
  addEventListener("popstate", changed);
  addEventListener("change", ({ target }) => {
    if (!CHOICES.includes(target.id)) return;
    const others = target.id === "config" ? { stratum: null, beside: null } : {};
    go(address({ ...current(), ...others, [target.id]: target.value }));
  });
  addEventListener("click", async (event) => {
    const anchor = event.target.closest("a[data-view]");
    if (!anchor || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    await go(anchor.getAttribute("href"));
    document.getElementById("chosen-name").focus();
  });
}
