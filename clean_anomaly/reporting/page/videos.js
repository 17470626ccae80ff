// The videos by their highest score, and beside them the chosen one with its events.

function videosView(videos, place, { labelled, isLabels, marks }) {
  function facts(video) {
    const label = video.kind ?? (video.anomalous ? "Anomalous" : "Normal");
    const faults = video.events.filter((event) => event.fault).length;
    return [
      counted(video.events.length - faults, isLabels ? "labelled part" : "event"),
      faults && counted(faults, "camera fault"),
      video.gaps.length && counted(video.gaps.length, "gap"),
      labelled && label,
    ]
      .filter(Boolean)
      .join(" · ");
  }

  function view(video, time) {
    const { peak, events, remarks } = video;
    const event = events.find(({ start, end }) => start <= time && time < end) ?? (time ? null : events[0]);
    const open = viewer(video, { marks, place, event, time, isLabels, facts: facts(video) });
    const card = (moment, onclick, ...texts) =>
      el("button", { className: "card", onclick }, !isLabels && still(video, moment), ...texts);
    const badges = new Map();
    function eventCard(own) {
      badges.set(own, markBadge(marks?.of(video, own)));
      const what = !isLabels && el("small", {}, own.fault ?? `Peak ${own.score.toFixed(2)}`);
      const play = () => open.choose(own, own.start, true);
      return card(own, play, el("span", {}, timeText(video, own)), what, badges.get(own));
    }
    const side = el(
      "div",
      { className: "side" },
      remarks.length > 0 && paged("remarks", remarks, (text) => el("p", {}, text)),
      paged("cards", events, eventCard),
      peak && !isLabels && card(peak, () => open.choose(null, peak.at), `Highest at ${clock(peak.at)}`),
    );
    function refresh() {
      for (const [own, badge] of badges) {
        badges.set(own, markBadge(marks?.of(video, own)));
        badge.replaceWith(badges.get(own));
      }
      open.refresh();
    }
    const { keys, close } = open;
    return Object.assign(el("div", { className: "pair" }, open, side), { keys, close, refresh });
  }

  videos.forEach((video, rank) => Object.assign(video, { id: video.name, rank }));
  return listView(place, {
    items: () => videos,
    noun: "videos",
    text: (video) => `${video.name} ${facts(video)}`,
    row: (video) => [
      el("span", { className: "name" }, `${video.rank + 1}. ${video.name}`),
      el("b", {}, !isLabels && video.top.toFixed(2)),
      el("small", {}, facts(video)),
    ],
    view,
  });
}
