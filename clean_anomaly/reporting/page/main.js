// The header, its tabs and the keys. A tab is built when it is opened.

function start(page) {
  const { videos, events, cleaned, problems, labelled, is_live } = page;
  const marks = page.takes_marks && (videos.length || is_live) ? markKeeper(page) : null;
  const texts = (lines) => el("div", { className: "results" }, ...lines.map((t) => el("p", {}, t)));
  const many = (name, items) => `${name} (${items.length.toLocaleString("en")})`;
  const tabs = [
    ["events", events.length || is_live, many("Events", events), (p) => eventsView(page, marks, p)],
    ["videos", videos.length && !is_live, many("Videos", videos), (p) => videosView(videos, p, { labelled, marks })],
    ["marks", marks, "Marks", (p) => marksView(marks, p)],
    ["results", page.results, "Results", () => resultsView(page.results, page.note)],
    ["labels", cleaned.length, "Cleaned labels", (p) => videosView(cleaned, p, { labelled, isLabels: true })],
    ["problems", problems.length, many("Problems", problems), () => texts(problems)],
    ["about", !page.results, "Threshold", () => texts([page.note])],
  ].filter(([, present]) => present);

  const [main, place] = [el("main"), placeOf("page")];
  let view = null;
  const buttons = tabs.map(([name, , text, build]) => {
    const button = el("button", {}, text);
    button.onclick = () => {
      setCurrent(buttons, button);
      place.set("tab", name);
      view?.close?.();
      main.replaceChildren((view = build(placeOf(name))));
      view.start?.();
    };
    return button;
  });
  if (marks) marks.onchange = () => view?.refresh?.();
  addEventListener("keydown", (press) => {
    const isTyping = press.target.matches("input, select") || press.ctrlKey || press.metaKey || press.altKey;
    const action = view?.keys?.()[press.key.length > 1 ? press.key : press.key.toLowerCase()];
    if (isTyping || !action) return;
    press.preventDefault();
    press.stopPropagation();
    press.target.blur?.(); // Or the space bar would press the focused button too.
    action();
  }, true);
  document.title = `${page.title} · clean_anomaly`;
  const title = el("h1", { title: page.title }, page.title);
  document.body.append(el("header", {}, title, el("nav", {}, ...buttons), marks?.element), main);
  buttons[Math.max(0, tabs.findIndex(([name]) => name === place.get("tab")))].click();
}

addEventListener("DOMContentLoaded", () => start(readPage()));
