// The header and its tabs. A tab is built when it is opened.

function start(page) {
  const { videos, cleaned, problems, labelled } = page;
  const marks = page.takes_marks ? markKeeper(videos) : null;
  const causes = () => el("div", { className: "results" }, ...problems.map((t) => el("p", {}, t)));
  const tabs = [
    [videos.length, `Videos (${videos.length})`, () => browser(videos, { labelled, marks })],
    [videos.length && page.results, "Results", () => resultsView(page.results)],
    [cleaned.length, "Cleaned labels", () => browser(cleaned, { labelled, isLabels: true })],
    [problems.length, `Problems (${problems.length})`, causes],
  ].filter(([present]) => present);

  const main = el("main");
  const buttons = tabs.map(([, text, build]) => {
    const button = el("button", {}, text);
    button.onclick = () => {
      setCurrent(buttons, button);
      main.replaceChildren(build());
    };
    return button;
  });
  document.title = `${page.title} · clean_anomaly`;
  const header = el(
    "header",
    {},
    el("h1", {}, page.title),
    el("p", { className: "faint" }, page.note),
    el("nav", {}, ...buttons, marks?.element),
  );
  document.body.append(header, main);
  buttons[0]?.click();
}

start(JSON.parse(document.getElementById("data").textContent));
