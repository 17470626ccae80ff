// A list of videos, and beside it the chosen one with its player, timeline and events.

function browser(videos, { labelled, isLabels, marks }) {
  const detail = el("div", { className: "detail" });
  const list = el("div");
  const noun = isLabels ? "labelled part" : "event";
  let chosen = videos[0];

  function facts(video) {
    const label = video.kind ?? (video.anomalous ? "Anomalous" : "Normal");
    const faults = video.events.filter((event) => event.fault).length;
    return [
      counted(video.events.length - faults, noun),
      faults && counted(faults, "camera fault"),
      video.gaps.length && counted(video.gaps.length, "gap"),
      labelled && label,
    ]
      .filter(Boolean)
      .join(" · ");
  }

  function row([place, video]) {
    const button = el(
      "button",
      { className: "row", title: video.name, ariaCurrent: String(video === chosen) },
      el("span", { className: "name" }, `${place + 1}. ${video.name}`),
      el("b", {}, !isLabels && video.top.toFixed(2)),
      el("small", {}, facts(video)),
    );
    button.onclick = () => {
      setCurrent(list.querySelectorAll(".row"), button);
      show(video);
    };
    return button;
  }

  function filter(text) {
    const matches = ([, video]) => `${video.name} ${facts(video)}`.toLowerCase().includes(text);
    list.replaceChildren(paged("", [...videos.entries()].filter(matches), row));
  }

  function show(video) {
    chosen = video;
    const { player, notice } = playerOf(video);
    const line = timeline(video, isLabels, seek);
    function seek(time) {
      player.currentTime = video.origin + time;
      follow(time);
    }
    const heat = video.heat && unpacked(video.heat);
    const screen = heat ? heatLayer(video, player) : player;
    function follow(time) {
      line.show(time);
      if (!heat) return;
      const size = video.grid[0] * video.grid[1];
      screen.show(heat.subarray(line.segmentAt(time + 0.001) * size).subarray(0, size));
    }
    player.ontimeupdate = () => follow(player.currentTime - video.origin);

    function picture(moment) {
      const image = el("img", { src: `data:image/jpeg;base64,${moment.picture}`, alt: "" });
      if (!moment.heat) return image;
      const layers = heatLayer(video, image);
      layers.show(unpacked(moment.heat));
      return layers;
    }

    const card = (moment, time, text, ...below) =>
      el(
        "div",
        { className: "card" },
        el(
          "button",
          { onclick: () => seek(time) },
          moment.picture && picture(moment),
          el("span", {}, text),
          !isLabels && el("small", {}, moment.fault ?? `Peak ${moment.score.toFixed(2)}`),
        ),
        ...below,
      );
    const eventCard = (event) =>
      card(
        event,
        event.start,
        `${clock(event.start)} to ${clock(event.end)}`,
        !event.fault && marks?.checkbox(video, event),
      );
    const { peak } = video;
    detail.replaceChildren(
      el("div", {}, el("h2", {}, video.name), el("small", {}, facts(video))),
      video.remarks.length ? paged("remarks", video.remarks, (text) => el("p", {}, text)) : "",
      screen,
      notice,
      line,
      paged("cards", video.events, eventCard),
    );
    if (peak && !isLabels) detail.append(card(peak, peak.at, `Highest at ${clock(peak.at)}`));
  }

  const search = el("input", { type: "search", placeholder: "Filter", ariaLabel: "Filter videos" });
  search.oninput = () => filter(search.value.toLowerCase());
  filter("");
  show(chosen);
  const ranking = el("div", { className: "ranking" }, search, list);
  return el("div", { className: "browser" }, ranking, detail);
}

function playerOf(video) {
  const addresses = location.protocol === "file:" ? video.sources : video.sources.slice(0, 1);
  const sources = addresses.map((src) => el("source", { src }));
  const player = el("video", { controls: true, preload: "metadata" }, ...sources);
  const notice = el("p", { className: "faint", hidden: true });
  function giveUp(text) {
    [player.hidden, notice.hidden, notice.textContent] = [true, false, text];
  }
  const fail = () => giveUp(`${video.path} has moved, or this browser cannot play its format.`);
  if (sources.length) sources.at(-1).onerror = player.onerror = fail;
  else giveUp("There is no video file to play.");
  return { player, notice };
}
