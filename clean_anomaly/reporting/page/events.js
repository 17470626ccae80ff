// The events of all videos or cameras, by score or by time.

function eventRow(video, event, marks, name) {
  return [
    still(video, event),
    el("span", { className: "name" }, name),
    el("b", {}, !event.fault && event.score.toFixed(2)),
    el("small", {}, timeText(video, event)),
    event.fault ? el("small", {}, event.fault) : markBadge(marks?.of(video, event)),
  ];
}

function eventsView(page, marks, place) {
  const byName = new Intl.Collator("en", { numeric: true }).compare;
  const score = { "By score": (a, b) => b.score - a.score };
  const time = {
    "By time": page.is_live
      ? (a, b) => Date.parse(b.time) - Date.parse(a.time)
      : (a, b) => byName(a.video.name, b.video.name) || a.start - b.start,
  };
  const kind = (event) => event.fault ?? MARK_NAMES[marks?.of(event.video, event)] ?? "unmarked";
  return listView(place, {
    items: () => page.events,
    noun: "events",
    none: "No events so far. Reload the page to see new ones.",
    orders: page.is_live ? { ...time, ...score } : { ...score, ...time },
    text: (event) => `${event.video.name} ${timeText(event.video, event)} ${kind(event)}`,
    row: (event) => eventRow(event.video, event, marks, event.video.name),
    view: (event, at, plays) => viewer(event.video, { marks, place, event, time: at, plays }),
  });
}
