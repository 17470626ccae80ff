// Reads the page's data. Each event of a watch becomes a short video of its own.

function readPage() {
  const all = (kind) =>
    [...document.querySelectorAll(`script.${kind}`)].flatMap((element) => {
      element.remove();
      try {
        return [JSON.parse(element.textContent)];
      } catch {
        return []; // A watch was killed in the middle of this entry.
      }
    });
  const [page] = all("page");
  for (const video of [...page.videos, ...page.cleaned]) {
    Object.assign(video, { key: video.path, model: page.model, label: clock });
    video.unpack = () => unpackVideo(video);
    for (const event of video.events) event.id = `${video.name} ${event.start}`;
  }
  const parts = new Map();
  for (const part of all("part")) parts.set(part.id, [...(parts.get(part.id) ?? []), part]);
  const latest = new Map(all("event").map((event) => [event.id, event]));
  for (const event of latest.values()) page.videos.push(watched(event, parts.get(event.id) ?? []));
  page.events = page.videos.flatMap((video) => video.events.map((e) => Object.assign(e, { video })));
  return page;
}

function unpacked(text) {
  return Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
}

// Segment n lasts from seconds[n] and from the frame edges[n] up to the next.
function segmented(seconds, edges, scores, heatOf) {
  function at(time) {
    let [low, high] = [0, scores.length - 1];
    while (low < high) {
      const middle = (low + high + 1) >> 1;
      if (seconds[middle] <= time) low = middle;
      else high = middle - 1;
    }
    return low;
  }
  const isInside = (time) => time >= seconds[0] - 0.01 && time <= seconds.at(-1);
  function frameAt(time) {
    const n = at(time + 0.01);
    const share = (time - seconds[n]) / (seconds[n + 1] - seconds[n] || 1);
    return Math.round(edges[n] + Math.max(0, Math.min(1, share)) * (edges[n + 1] - edges[n]));
  }
  const heatAt = (time) => (isInside(time) ? heatOf(at(time + 0.01)) : null);
  return { seconds, scores, at, frameAt, heatAt };
}

function unpackVideo(video) {
  const size = video.grid ? video.grid[0] * video.grid[1] : 0;
  const runs = video.heat.map(([first, text]) => [first, unpacked(text)]);
  function heatOf(n) {
    const [first, cells] = runs.findLast(([start]) => start <= n) ?? [];
    return cells?.subarray((n - first) * size, (n - first + 1) * size);
  }
  const seconds = new Float32Array(unpacked(video.seconds).buffer);
  const edges = new Uint32Array(unpacked(video.edges).buffer);
  return segmented(seconds, edges, unpacked(video.scores), heatOf);
}

function watched(event, parts) {
  const { name, path, model, threshold, grid, start } = event;
  const rows = [...new Map(parts.flatMap((p) => p.segments).map((row) => [row[0], row])).values()];
  if (event.is_open && rows.length && !event.fault) event.end = Math.max(event.end, rows.at(-1)[1]);
  event.clips = parts.map((part) => part.clip).filter(Boolean);
  const clipEnd = event.clips.at(-1)?.[2] ?? 0;
  function unpack() {
    const known = rows.length ? rows : [[start, event.end, 0, 0, Math.round(255 * event.score)]];
    const [, end, , endFrame] = known.at(-1);
    const column = (n, ...last) => [...known.map((row) => row[n]), ...last];
    // The clip goes on a little further than the scores had come.
    const seconds = column(0, end, Math.max(end, clipEnd));
    const heatOf = (n) => known[n]?.[5] && unpacked(known[n][5]);
    return segmented(seconds, column(2, endFrame, endFrame), Uint8Array.from(column(4, 0)), heatOf);
  }
  // The time of day is the site's, wherever the page is read.
  const midnight = Date.parse(`${event.time.slice(0, 23)}Z`) - 1000 * start;
  const label = (time) => new Date(midnight + 1000 * time).toISOString().slice(11, 19);
  const unscored = rows.length && clipEnd > rows.at(-1)[1] ? [[rows.at(-1)[1], clipEnd]] : [];
  const none = { sources: [], truth: [], gaps: unscored, remarks: [], origin: 0 };
  return { ...none, key: path ?? event.id, name, path, model, threshold, grid, events: [event], unpack, label };
}

function timeText(video, { start, end, time, is_open }) {
  if (!time) return `${video.label(start)} to ${video.label(end)}`;
  const length = is_open ? "no end yet" : end - start < 60 ? `${Math.round(end - start)} s` : clock(end - start, 0);
  return `${time.slice(0, 10)} ${time.slice(11, 19)}, ${length}`;
}
