// One video's scores over time, with the threshold, the events, the marks and the ground truth.

const TICKS_S = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 86400];

// A click calls `seek` with its time. The result's `show` moves the cursor.
function timeline(video, { scores, seconds, at: segmentAt }, isLabels, marks, seek) {
  const first = seconds[0];
  const duration = seconds.at(-1) - first || 1;
  let [from, span, cursor] = [first, duration, null];

  const canvas = drawing("Scores over time", (pen, width, height, ink) => {
    const floor = height - 38;
    const x = (time) => ((time - from) / span) * width;
    const y = (score) => floor - score * (floor - 4);
    const bar = (start, end, top, size) =>
      pen.fillRect(x(start), top, Math.max(2, x(end) - x(start)), size);

    ink("panel");
    pen.fillRect(0, 0, width, floor);
    ink("score");
    pen.beginPath();
    for (let column = 0; column < width; column++) {
      // Each pixel column shows its highest score, so that no peak is lost in a long video.
      const [first, last] = [0, 1].map((n) => segmentAt(from + ((column + n) / width) * span));
      const top = scores.subarray(first, last + 1).reduce((a, b) => Math.max(a, b));
      pen.lineTo(column + 0.5, y(top / 255));
    }
    pen.lineWidth = 1.5;
    pen.stroke();
    pen.lineTo(width, floor);
    pen.lineTo(0, floor);
    pen.globalAlpha = 0.25;
    pen.fill();
    pen.globalAlpha = 1;
    ink("line");
    for (const [start, end] of video.gaps) bar(start, end, 0, floor);
    for (const event of isLabels ? [] : video.events) {
      ink(event.fault ? "faint" : "event");
      bar(event.start, event.end, floor + 3, 7);
    }
    for (const { start, end, kind } of marks()) {
      ink(kind);
      bar(start, end, 0, 6);
    }
    ink("truth");
    for (const [start, end] of video.truth) bar(start, end, floor + 12, 7);

    ink("faint");
    for (let left = 0; left < width && !isLabels; left += 10) {
      pen.fillRect(left, y(video.threshold), 6, 1);
    }
    const tick = TICKS_S.find((step) => (step / span) * width > 80) ?? span;
    for (let time = Math.ceil(from / tick) * tick; x(time) < width - 48; time += tick) {
      pen.fillRect(x(time), height - 15, 1, 13);
      pen.fillText(video.label(time, 0), x(time) + 4, height - 4);
    }
    ink("ink");
    if (cursor !== null) pen.fillRect(x(cursor) - 1, 0, 2, floor + 19);
  });

  function view(middle, length) {
    span = Math.min(duration, Math.max(length, 4));
    from = Math.max(first, Math.min(first + duration - span, middle - span / 2));
    const range = { min: first, max: first + duration - span, value: from };
    Object.assign(slider, { hidden: span === duration, ...range });
    canvas.repaint();
  }
  const zoom = (text, factor) =>
    el("button", { onclick: () => view(cursor ?? from + span / 2, span * factor) }, text);
  const slider = el("input", { type: "range", step: "any", hidden: true, ariaLabel: "Position" });
  slider.oninput = () => view(slider.valueAsNumber + span / 2, span);

  const readout = el("output");
  const timeOf = (pointer) => from + (Math.max(0, pointer.offsetX) / canvas.clientWidth) * span;
  canvas.onclick = (pointer) => seek(timeOf(pointer));
  canvas.onpointermove = (pointer) => {
    const time = timeOf(pointer);
    readout.value = `${video.label(time)} · ${(scores[segmentAt(time)] / 255).toFixed(2)}`;
  };

  const key = (kind, text) => el("span", { className: `key ${kind}` }, text);
  const legend = el(
    "div",
    { className: "legend" },
    key("score", isLabels ? "Cleaned label" : "Score, 0 to 1"),
    !isLabels && key("threshold", "Threshold"),
    !isLabels && key("event", "Events"),
    video.truth.length > 0 && key("truth", "Ground truth"),
    readout,
    slider,
    zoom("Zoom in", 1 / 4),
    zoom("Zoom out", 4),
  );
  return Object.assign(el("div", { className: "timeline" }, canvas, legend), {
    repaint: canvas.repaint,
    show(time) {
      cursor = time;
      view(time < from || time > from + span ? time : from + span / 2, span);
    },
  });
}
