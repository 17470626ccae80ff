// One video with its player, its timeline and the buttons that mark it. It never scrolls away.

// `event` is the event or the mark that is chosen. The result takes keys, and `choose`s another.
function viewer(video, { marks, place, event, time, plays, isLabels, facts }) {
  const segments = video.unpack();
  video.length = segments.seconds.at(-1);
  let [cursor, missedFrom] = [0, null];
  const player = playerOf(video, follow);
  const screen = heatLayer(video, player.element);
  const stage = el("div", { className: "stage" }, screen, player.notice);
  const ownMarks = () => marks?.all().filter((mark) => mark.video.key === video.key) ?? [];
  const line = timeline(video, segments, isLabels, ownMarks, (at) => seek(at));
  const [subtitle, advice] = [el("small"), el("small", { role: "status" })];

  function follow(at) {
    cursor = at;
    line.show(at);
    screen.show(segments.heatAt(at));
  }
  async function seek(at, plays) {
    follow(at);
    place.set("time", at.toFixed(3));
    const isShown = await player.seek(at, event, plays);
    if (isShown !== null) stage.replaceChildren(isShown ? screen : still(video, event), player.notice);
  }
  player.element.onpause = () => stage.isConnected && place.set("time", cursor.toFixed(3));

  function mark(stretch, kind) {
    const isUsable = !kind || marks.hasFootage(video, stretch);
    if (isUsable) marks.set(video, stretch, kind);
    advice.textContent = isUsable ? "" : "No clip holds this stretch, so it cannot be trained on.";
  }
  const canJudge = () => event && !event.fault && !event.is_open && event.kind !== "missed";
  const judge = (kind) => () => canJudge() && mark(event, marks.of(video, event) === kind ? null : kind);
  function miss() {
    const [start, end] = [missedFrom, cursor].sort((a, b) => a - b).map((at) => +at?.toFixed(3));
    if (missedFrom === null) [missedFrom, advice.textContent] = [cursor, "Now go to where it ends."];
    else if (end - start < 0.8) advice.textContent = "Go on by at least 0.8 s, or press Esc.";
    else {
      missedFrom = null;
      mark({ start, end }, "missed");
    }
    refresh();
  }
  const unmark = () => {
    const here = ownMarks().find(({ start, end }) => start <= cursor + 0.01 && cursor <= end);
    const chosen = event && marks.of(video, event) ? event : here;
    if (chosen) mark(chosen, null);
  };
  const step = (seconds) => () => seek(Math.max(segments.seconds[0], Math.min(video.length, cursor + seconds)));
  const keys = {
    " ": () => (player.element.paused ? player.element.play().catch(() => {}) : player.element.pause()),
    ArrowLeft: step(-1),
    ArrowRight: step(1),
    h: () => document.body.classList.toggle("plain"),
    ...(marks && {
      r: judge("right"),
      f: judge("false_alarm"),
      m: miss,
      u: unmark,
      Escape: () => (([missedFrom, advice.textContent] = [null, ""]), refresh()),
    }),
  };
  const button = (key, text) =>
    el("button", { onclick: keys[key] }, el("span", {}, text), " ", el("kbd", { ariaHidden: "true" }, key.toUpperCase()));
  const [right, wrong, missed] = [button("r", "Right"), button("f", "False alarm"), button("m")];
  const actions = el(
    "div",
    { className: "actions" },
    ...(marks ? [right, wrong, missed, button("u", "Unmark")] : []),
    video.grid && button("h", "Heat map"),
    advice,
  );

  function refresh() {
    const kind = event && marks?.of(video, event);
    right.disabled = wrong.disabled = !canJudge();
    [right.ariaPressed, wrong.ariaPressed] = [kind === "right", kind === "false_alarm"].map(String);
    missed.firstChild.textContent = missedFrom === null ? "Missed from here" : "Missed up to here";
    const what = event && (event.fault ?? (event.score && !isLabels && `Peak ${event.score.toFixed(2)}`));
    subtitle.textContent = [facts, event && timeText(video, event), what].filter(Boolean).join(" · ");
    line.repaint();
  }
  function choose(chosen, at, plays) {
    event = chosen;
    refresh();
    seek(at ?? event?.start ?? 0, plays);
  }
  choose(event, time, plays);
  const title = el("div", { className: "title" }, el("h2", {}, video.name), subtitle);
  const element = el("div", { className: "viewer" }, title, stage, actions, line);
  return Object.assign(element, { keys, choose, refresh, close: player.close });
}
