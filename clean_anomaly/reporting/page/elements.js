// Shared helpers. Text is only inserted as text nodes, so a name is never parsed as HTML.

function el(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter((child) => child || child === 0));
  return element;
}

function counted(number, noun) {
  return `${number ? number.toLocaleString("en") : "no"} ${noun}${number === 1 ? "" : "s"}`;
}

function clock(seconds, digits = 1) {
  const rounded = Number(seconds.toFixed(digits));
  const [hours, minutes] = [Math.floor(rounded / 3600), Math.floor(rounded / 60) % 60];
  const rest = (rounded % 60).toFixed(digits).padStart(digits ? 3 + digits : 2, "0");
  return hours ? `${hours}:${String(minutes).padStart(2, "0")}:${rest}` : `${minutes}:${rest}`;
}

function setCurrent(elements, current) {
  for (const element of elements) element.ariaCurrent = String(element === current);
}

// Lays out a long list a page at a time.
function paged(className, items, render, size = 100) {
  const list = el("div", { className });
  const more = el("button", { onclick: grow });
  function grow() {
    list.append(...items.slice(list.children.length, list.children.length + size).map(render));
    const left = items.length - list.children.length;
    more.hidden = !left;
    more.textContent = `Show more (${left.toLocaleString("en")} left)`;
  }
  grow();
  function reach(index) {
    while (list.children.length <= Math.min(index, items.length - 1)) grow();
  }
  return Object.assign(el("div", {}, list, more), { reach });
}

// Returns a canvas that is redrawn when it is resized or its `repaint` is called.
function drawing(label, paint) {
  const canvas = el("canvas", { role: "img", ariaLabel: label });
  canvas.repaint = () => {
    const { clientWidth: width, clientHeight: height } = canvas;
    if (!width) return;
    [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    const pen = canvas.getContext("2d");
    const style = getComputedStyle(canvas);
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = "12px system-ui, sans-serif";
    paint(pen, width, height, (name) => {
      pen.fillStyle = pen.strokeStyle = style.getPropertyValue(`--${name}`);
    });
  };
  new ResizeObserver(canvas.repaint).observe(canvas);
  return canvas;
}
