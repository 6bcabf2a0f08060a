// Builds elements and formats figures. Whatever comes from a run goes in as a text node.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter((child) => child !== null && child !== undefined));
  return made;
}

export function swatch(colour) {
  const made = element("span", { className: "swatch" });
  made.style.background = colour;
  return made;
}

/** Each part is [share, colour]. */
export function bar(parts, title = "") {
  const pieces = parts.map(([share, colour]) => {
    const piece = element("span");
    Object.assign(piece.style, { width: `${100 * Math.min(share, 1)}%`, background: colour });
    return piece;
  });
  return element("div", { className: "bar", title }, ...pieces);
}

/** Leaves the page alone if nothing has changed, so that selected text stays selected. */
export function show(id, ...children) {
  const place = byId(id);
  const same = children.length === place.childNodes.length &&
    children.every((child, i) => child.isEqualNode(place.childNodes[i]));
  if (same) return;
  const focused = document.activeElement?.id;
  place.replaceChildren(...children);
  if (focused) byId(focused)?.focus({ preventScroll: true });
}

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 4 });

export function figure(value) {
  if (!Number.isFinite(value)) return "\u2013";
  const size = Math.abs(value);
  if (size >= 1e15 || (size > 0 && size < 1e-3)) return Number(value.toPrecision(3)).toExponential();
  return size >= 1e4 ? compact.format(value).replace("K", "k") : String(Number(value.toPrecision(4)));
}

export function duration(seconds) {
  if (!(seconds >= 60)) return Number.isFinite(seconds) ? `${seconds.toFixed(1)} s` : "\u2013";
  const minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes} min ${Math.floor(seconds % 60)} s`
    : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export const percent = (share) => (Number.isFinite(share) ? `${Math.round(100 * share)}%` : "\u2013");
