// Plays a video's moment from the video itself or from a clip, whichever this browser can.

const LARGEST_DOWNLOAD = 500e6;

// `follow` is called with the video's time while it plays.
function playerOf(video, follow) {
  const element = el("video", { controls: true, muted: true, preload: "auto", hidden: true });
  const notice = el("p", { className: "notice", hidden: true });
  const whole = (location.protocol === "file:" ? video.sources : video.sources.slice(0, 1)).map(
    (url) => ({ url, start: -video.origin, isWhole: true }),
  );
  const clips = (events) => events.flatMap((e) => e.clips).map(([url, start, end]) => ({ url, start, end }));
  const faults = new Map();
  let [current, turn] = [null, 0];

  // A server without range requests makes every seek land at 0:00, so the file is fetched whole.
  async function addressOf(url) {
    if (location.protocol === "file:") return url;
    const answer = await fetch(url).catch(() => null);
    if (!answer?.ok) throw "is not on this server";
    const hasRanges = answer.headers.get("Accept-Ranges") === "bytes";
    if (!hasRanges && answer.headers.get("Content-Length") < LARGEST_DOWNLOAD) {
      return URL.createObjectURL(await answer.blob());
    }
    answer.body.cancel();
    if (!hasRanges) throw "is too large for a server that cannot send parts of a file";
    return url;
  }

  async function load(source, isLatest) {
    const address = await addressOf(source.url);
    if (!isLatest()) return URL.revokeObjectURL(address);
    release();
    await new Promise((resolve, reject) => {
      element.onloadedmetadata = resolve;
      element.onerror = () => reject("has moved, or this browser cannot play its format");
      element.src = address;
    });
    if (!element.videoWidth) throw "has a kind of picture that this browser cannot show";
    if (source.isWhole && video.origin > 1 && element.duration < video.origin + video.length - 1) {
      throw "has timestamps that start late, so this browser cannot seek in it";
    }
    current = source;
  }

  function release() {
    current = null;
    URL.revokeObjectURL(element.src);
    element.removeAttribute("src");
    element.load();
  }

  // With an `event`, its clip comes first. Tells whether there is a picture.
  async function seek(time, event, plays) {
    const mine = ++turn;
    const covers = (clip) => clip.start - 0.5 <= time && time < clip.end;
    const own = clips(event ? [event] : []).filter(covers);
    const near = clips(video.events).filter(covers);
    // Of parts that overlap, the later one goes on for longer.
    own.sort((a, b) => (b.start <= time) - (a.start <= time) || b.end - a.end);
    for (const source of [...own, ...whole, ...near].filter(({ url }) => !faults.has(url))) {
      try {
        if (current?.url !== source.url) await load(source, () => mine === turn);
      } catch (cause) {
        if (mine === turn) faults.set(source.url, cause);
        else return null;
        continue;
      }
      if (mine !== turn) return null;
      [element.hidden, notice.hidden] = [false, true];
      element.currentTime = Math.max(0, time - source.start) + 0.001;
      if (plays) element.play().catch(() => {});
      return true;
    }
    release();
    const causes = [...own, ...near, ...whole].slice(0, 1).map((source) => {
      const name = source.isWhole ? video.path : source.url;
      return `${name} ${faults.get(source.url)}.`;
    });
    const lacksClip = !own.length && !near.length;
    const hint = "There is no clip of this moment. Watch it in a player such as VLC, and mark its times here.";
    notice.textContent = [...causes, lacksClip ? hint : ""].join(" ");
    [element.hidden, notice.hidden] = [true, false];
    return false;
  }

  element.ontimeupdate = () => current && !element.seeking && follow(current.start + element.currentTime);
  element.onended = () => {
    const time = current.end;
    const event = video.events.find((e) => e.clips.some(([url]) => url === current.url));
    if (event?.clips.some(([, , end]) => end > time + 0.5)) seek(time + 0.001, event, true);
  };
  return { element, notice, seek, close: () => (turn++, release()) };
}
