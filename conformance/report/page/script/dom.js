// Build elements. A string always becomes a text node, so nothing from a run is read as markup.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value === true) node.setAttribute(name, "");
    else if (value || value === 0 || value === "") node.setAttribute(name, value);
  }
  node.append(...present(children));
  return node;
}

function present(children) {
  return children.flat(Number.POSITIVE_INFINITY).filter((child) => child || child === 0);
}

/** An attribute whose value is a function is a listener. Children that are falsy are left out. */
export function el(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export function show(node, ...children) {
  node.replaceChildren(...present(children));
}

export function drawing(width, height, label, ...children) {
  const viewBox = `-2 -2 ${width + 4} ${height + 4}`;
  const size = { width: width + 4, height: height + 4, viewBox };
  return svg("svg", { ...size, class: "drawing", role: "img", "aria-label": label }, children);
}

export function figure(title, note, ...children) {
  const caption = el("figcaption", {}, el("strong", {}, title), note && el("small", {}, note));
  return el("figure", {}, caption, children);
}

export function section(title, ...children) {
  return el("section", {}, el("h3", {}, title), children);
}

/** Each option is a value and its text. */
export function picker(name, title, options, change) {
  const choices = options.map(([value, text]) => el("option", { value }, text));
  return el("label", {}, el("span", {}, title), el("select", { name, change }, choices));
}

export function range(length, start = 0) {
  return Array.from({ length }, (_, offset) => start + offset);
}
