// A run's metrics, its ROC and PR curves, and its results by class.

function table(rows, header) {
  const line = (tag, cells) => el("tr", {}, ...cells.map((cell) => el(tag, {}, cell)));
  return el("table", {}, header && line("th", header), ...rows.map((cells) => line("td", cells)));
}

function curve({ title, axes, points }) {
  const canvas = drawing(title, (pen, width, height, ink) => {
    const x = (value) => 46 + value * (width - 58);
    const y = (value) => height - 40 - value * (height - 50);
    pen.textAlign = "center";
    for (const value of [0, 0.25, 0.5, 0.75, 1]) {
      ink("line");
      pen.fillRect(x(value), y(1), 1, y(0) - y(1));
      pen.fillRect(x(0), y(value), x(1) - x(0), 1);
      ink("faint");
      pen.fillText(value, x(value), y(0) + 16);
      pen.fillText(value, x(0) - 16, y(value) + 4);
    }
    ink("score");
    pen.lineWidth = 2;
    pen.beginPath();
    for (const [across, up] of points) pen.lineTo(x(across), y(up));
    pen.stroke();
    ink("ink");
    pen.fillText(axes[0], x(0.5), height - 5);
    pen.rotate(-Math.PI / 2);
    pen.fillText(axes[1], -y(0.5), 11);
  });
  return el("div", {}, el("h3", {}, title), canvas);
}

function resultsView({ tested, metric_columns, metrics, missing, curves, columns, classes, texts, warnings }, note) {
  const byClass = [
    el("h2", {}, "By class"),
    el("p", { className: "faint" }, "Each class is ranked against all normal test videos."),
    table(classes, columns),
  ];
  const said = [el("h2", {}, "Warnings"), paged("remarks", warnings, (text) => el("p", {}, text))];
  return el(
    "div",
    { className: "results" },
    el("p", {}, tested),
    metrics.length > 0 && table(metrics, metric_columns),
    missing && el("p", {}, missing),
    el("p", {}, note),
    ...texts.map((text) => el("pre", {}, text)),
    ...(warnings.length ? said : []),
    el("div", { className: "panels" }, ...curves.map(curve)),
    ...(classes.length ? byClass : []),
  );
}
