// Makes elements. A child is a node or it is text: nothing here parses markup.

const SVG = "http://www.w3.org/2000/svg";

/** Makes an element from a spec such as "div.card.wide". Lists are flattened, and null and false left out. */
export function el(spec, ...children) {
  return h(spec, {}, children);
}

/** Is el with attributes. A function listens for the event of its name, and --name sets a CSS variable. */
export function h(spec, attributes, ...children) {
  const [tag, ...classes] = spec.split(".");
  return build(document.createElement(tag), classes, attributes, children);
}

/** Is h for the elements of a drawing. */
export function svg(spec, attributes, ...children) {
  const [tag, ...classes] = spec.split(".");
  return build(document.createElementNS(SVG, tag), classes, attributes, children);
}

/** Replaces an element's children. */
export function fill(element, ...children) {
  const fragment = document.createDocumentFragment();
  for (const child of children.flat(Infinity).filter(present)) fragment.append(child);
  element.replaceChildren(fragment);
  return element;
}

function present(value) {
  return value !== null && value !== undefined && value !== false;
}

function build(element, classes, attributes, children) {
  element.classList.add(...classes.filter(Boolean));
  fill(element, children);
  for (const [name, value] of Object.entries(attributes)) {
    if (!present(value)) continue;
    if (typeof value === "function") element.addEventListener(name, value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (name === "value") element.value = value;
    else element.setAttribute(name, value === true ? "" : value);
  }
  return element;
}

let lastID = 0;

/** Gives an id that no other element has. */
export function uniqueID() {
  lastID += 1;
  return `e${lastID}`;
}
