// A model's heat map, drawn over a picture or over the playing video.

// `cells` are bytes, row by row. Those near the threshold begin to glow, and those above it are red.
function heatLayer({ grid, threshold }, media) {
  const [rows, columns] = grid ?? [1, 1];
  const canvas = el("canvas", { className: "heat", width: columns, height: rows });
  const start = 0.75 * threshold * 255;
  function fit() {
    const [width, height] = [media.videoWidth ?? media.naturalWidth, media.videoHeight ?? media.naturalHeight];
    const scale = Math.min(media.clientWidth / width, media.clientHeight / height) || 0;
    Object.assign(canvas.style, { width: `${width * scale}px`, height: `${height * scale}px` });
  }
  new ResizeObserver(fit).observe(media);
  for (const name of ["load", "loadedmetadata"]) media.addEventListener(name, fit);
  return Object.assign(el("div", { className: "layers" }, media, grid && canvas), {
    show(cells) {
      const image = new ImageData(columns, rows);
      cells?.forEach((score, cell) => {
        const heat = Math.max(0, Math.min(1, (score - start) / (threshold * 255 - start + 1)));
        image.data.set([255, 220 * (1 - heat ** 4), 0, 140 * heat], 4 * cell);
      });
      canvas.getContext("2d").putImageData(image, 0, 0);
    },
  });
}

// A moment's picture with its heat map, or an empty frame if it has none.
function still(video, moment) {
  if (!moment?.picture) return el("div", { className: "layers" });
  const image = el("img", { loading: "lazy", src: moment.picture, alt: "" });
  const layers = heatLayer(moment.heat ? video : {}, image);
  if (moment.heat) layers.show(unpacked(moment.heat));
  return layers;
}
