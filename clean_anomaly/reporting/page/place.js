// Where the reader is: the tab, and in each tab the filter, the order, the choice and the time.
// It stands in the page's address, so it outlasts a reload, and each browser tab has its own.

const places = new URLSearchParams(location.hash.slice(1));
let placeTimer = null;

function placeOf(tab) {
  const write = () => history.replaceState(null, "", `#${places}`);
  return {
    get: (name) => places.get(`${tab}.${name}`),
    set(name, value) {
      if (value === "" || value === null) places.delete(`${tab}.${name}`);
      else places.set(`${tab}.${name}`, value);
      // Browsers limit how often the address may change, so a burst is written at its two ends.
      if (!placeTimer) write();
      clearTimeout(placeTimer);
      placeTimer = setTimeout(() => (write(), (placeTimer = null)), 50);
    },
  };
}
