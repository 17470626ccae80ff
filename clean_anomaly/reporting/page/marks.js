// What the reviewer says of events and of missed stretches. Training reads it as a CSV file.

const MARK_NAMES = { right: "Right", false_alarm: "False alarm", missed: "Missed" };

// Each mark has a key of its own in localStorage, so tabs share them and none overwrites another's.
function markKeeper(page) {
  const videos = new Map();
  for (const video of page.videos) videos.set(video.key, [...(videos.get(video.key) ?? []), video]);
  const keyOf = (video, { start, end }) => JSON.stringify(["mark", video.key, start, end]);
  const marks = new Map();
  const stored = (use) => {
    try {
      use(localStorage);
    } catch {
      // The browser's settings block it, so the marks last as long as this page is open.
    }
  };

  function read(storage) {
    marks.clear();
    for (const [key, kind] of Object.entries(storage)) {
      if (key.startsWith('["mark",') && kind in MARK_NAMES) note(key, kind);
    }
  }
  function note(key, kind) {
    const [, name, start, end] = JSON.parse(key);
    const own = videos.get(name) ?? [];
    const video = own.findLast((v) => v.events[0]?.start <= end) ?? own[0];
    if (video && kind) marks.set(key, { id: key, video, start, end, kind });
    else marks.delete(key);
  }
  function set(video, stretch, kind) {
    const key = keyOf(video, stretch);
    note(key, kind);
    stored((storage) => (kind ? storage.setItem(key, kind) : storage.removeItem(key)));
    changed();
  }
  const all = () =>
    [...marks.values()].sort((a, b) => a.video.key.localeCompare(b.video.key) || a.start - b.start);

  const hint = el("small", { hidden: true }, "Train again with marks=FILE");
  const button = el("button", { id: "save", onclick: save });
  function changed() {
    button.disabled = !marks.size;
    button.textContent = marks.size ? `Save ${counted(marks.size, "mark")}` : "Save marks";
    keeper.onchange?.();
  }

  // A stream is not kept, so its marks lie in its clips.
  function pieces({ video, start, end }) {
    if (video.path) {
      const frames = [start, end].map(video.unpack().frameAt);
      return [[start, end, ...(video.frames ? frames : ["", ""]), video.frames ?? "", video.path]];
    }
    return video.events[0].clips.flatMap(([url, first, last]) => {
      const times = [Math.max(start, first), Math.min(end, last)];
      if (times[1] - times[0] < 0.4) return [];
      start = times[1];
      return [[...times.map((time) => +(time - first).toFixed(3)), "", "", "", `${page.folder}/${url}`]];
    });
  }

  function save() {
    stored(read);
    // The ' keeps a spreadsheet from running a name as a formula.
    const cell = (value) =>
      typeof value === "number" ? value : `"${value.replace(/^[=+\-@\t\r]/, "'$&").replaceAll('"', '""')}"`;
    const rows = all().flatMap((mark) =>
      pieces(mark).map((piece) => [mark.video.name, ...piece, mark.kind, mark.video.model ?? ""].map(cell)),
    );
    const header = "\ufeffvideo,start_s,end_s,start_frame,end_frame,frames,path,mark,model";
    const href = URL.createObjectURL(new Blob([[header, ...rows, ""].join("\n")], { type: "text/csv" }));
    el("a", { href, download: "marks.csv" }).click();
    hint.hidden = false;
  }

  const keeper = {
    set,
    all,
    of: (video, stretch) => marks.get(keyOf(video, stretch))?.kind,
    hasFootage: (video, stretch) => Boolean(video.path) || pieces({ ...stretch, video }).length > 0,
    element: el("span", { className: "marks" }, hint, button),
  };
  addEventListener("storage", () => (stored(read), changed()));
  stored(read);
  changed();
  return keeper;
}

function markBadge(kind) {
  return el("span", { className: `badge ${kind ?? ""}` }, MARK_NAMES[kind]);
}

function marksView(marks, place) {
  const details = ({ video, ...stretch }) => timeText(video, stretch);
  return listView(place, {
    items: marks.all,
    noun: "marks",
    none: "No marks yet. Mark an event as right or false, or a stretch as missed.",
    text: (mark) => `${mark.video.name} ${MARK_NAMES[mark.kind]}`,
    row: (mark) => [
      el("span", { className: "name" }, mark.video.name),
      markBadge(mark.kind),
      el("small", {}, details(mark)),
    ],
    view(mark, time, plays) {
      const event = mark.video.events.find(({ start, end }) => start === mark.start && end === mark.end);
      return viewer(mark.video, { marks, place, event: event ?? { ...mark, clips: [] }, time, plays });
    },
  });
}
