// A list with a filter, and beside it the chosen item. The arrow keys go through it.

// Each of `items()` has an `id`. `orders` are comparisons by name, and the first is the default.
function listView(place, { items, noun, none, text, row, view, orders = {} }) {
  const [list, detail, count] = [el("div"), el("div", { className: "detail" }), el("small")];
  const search = el("input", { type: "search", placeholder: "Filter", ariaLabel: `Filter ${noun}` });
  const order = el("select", { ariaLabel: "Order" }, ...Object.keys(orders).map((name) => el("option", {}, name)));
  search.value = place.get("filter") ?? "";
  if (place.get("order") in orders) order.value = place.get("order");
  let [shown, chosen, open, pages] = [[], place.get("choice"), null, null];
  const buttons = new Map();

  function render(item) {
    const button = el("button", { className: "row", ariaCurrent: String(item.id === chosen) }, ...row(item));
    button.onclick = () => choose(item, undefined, true);
    buttons.set(item.id, button);
    return button;
  }
  function fill(atLeast = 0) {
    const words = search.value.toLowerCase().split(/\s+/);
    const all = items();
    shown = all.filter((item) => words.every((word) => text(item).toLowerCase().includes(word)));
    if (order.value) shown.sort(orders[order.value]);
    count.textContent = !all.length ? none : shown.length < all.length ? `${shown.length} of ${all.length}` : "";
    buttons.clear();
    list.replaceChildren((pages = paged("", shown, render)));
    pages.reach(atLeast);
  }
  function choose(item, time, plays) {
    chosen = item.id;
    place.set("choice", chosen);
    pages.reach(shown.indexOf(item));
    setCurrent(buttons.values(), buttons.get(chosen));
    buttons.get(chosen).scrollIntoView({ block: "nearest" });
    open?.close();
    detail.replaceChildren((open = view(item, time, plays)));
  }
  let latest = 0; // The chosen item may leave the list, as when it is marked under a filter.
  const index = () => shown.findIndex((item) => item.id === chosen);
  const move = (step) => () => {
    const next = shown[index() < 0 ? latest + Math.min(step, 0) : index() + step];
    if (next) choose(next, undefined, true);
  };
  search.oninput = () => (place.set("filter", search.value), fill(), (latest = 0));
  order.onchange = () => (place.set("order", order.value), fill(), order.blur());
  search.onkeydown = ({ key }) => key === "Enter" && search.blur();

  const controls = el("div", { className: "controls" }, search, order.length > 0 && order);
  const rows = el("div", { className: "rows" }, count, list);
  const ranking = el("div", { className: "ranking" }, controls, rows);
  const [down, up] = [move(1), move(-1)];
  return Object.assign(el("div", { className: "browser" }, ranking, detail), {
    start() {
      fill();
      const time = index() < 0 ? null : place.get("time");
      if (shown.length) choose(shown[Math.max(index(), 0)], time === null ? undefined : +time);
    },
    refresh() {
      const top = rows.scrollTop;
      latest = index() < 0 ? latest : index();
      fill(buttons.size - 1);
      rows.scrollTop = top;
      open?.refresh();
    },
    keys: () => ({ ArrowDown: down, j: down, ArrowUp: up, k: up, ...open?.keys }),
    close: () => open?.close(),
  });
}
