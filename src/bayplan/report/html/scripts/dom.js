// Making elements. Strings only ever become text nodes or attribute values, so nothing from the input is parsed.

const byId = (id) => document.getElementById(id);

/** `el("button.chip.small", {title: "..."}, ...children)`. Children may be nested, null, false or empty. */
function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.className = classes.join(" ");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (value !== undefined) element.setAttribute(name, value);
  }
  return append(element, children);
}

function append(element, children) {
  for (const child of children) {
    if (Array.isArray(child)) append(element, child);
    else if (child) element.append(child);
  }
  return element;
}

function fill(element, ...children) {
  element.replaceChildren();
  append(element, children);
}

/** The first `size` items as elements, and after them a button that brings in twice as many. */
function some(items, size, noun, draw, from = 0) {
  const left = items.length - from - size;
  const onclick = () => {
    const next = some(items, 2 * size, noun, draw, from + size);
    more.replaceWith(...next);
    (next[0].querySelector("button") ?? next[0]).focus({ preventScroll: true });
  };
  const more = left > 0 && el("button.more", { onclick }, count(left, `more ${noun}`));
  return [...items.slice(from, from + size).map((item) => draw(item)), ...(more ? [more] : [])];
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (groups.has(key)) groups.get(key).push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

const sum = (items, valueOf) => items.reduce((total, item) => total + valueOf(item), 0);
const byName = new Intl.Collator("en", { numeric: true }).compare;
const number = new Intl.NumberFormat("en", { maximumFractionDigits: 1 }).format;
const count = (amount, noun) => `${number(amount)} ${noun}${amount === 1 ? "" : "s"}`;
const joined = (...parts) => parts.flat().filter(Boolean).join(", ");
const cores = (milli) => (milli % 1000 && milli < 10_000 ? `${milli}m` : number(milli / 1000));

function bytes(amount) {
  const units = ["", "Ki", "Mi", "Gi", "Ti", "Pi"];
  const power = Math.min(Math.floor(Math.log2(amount || 1) / 10), units.length - 1);
  return number(amount / 1024 ** power) + units[power];
}
