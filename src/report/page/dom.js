// Builds elements. Text only ever becomes a text node or an attribute's value, so no name can turn into markup.

// Control characters, and those that reorder text, become visible escapes.
function printable(text) {
  return String(text).replace(/[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g, (character) => {
    const code = character.charCodeAt(0);
    return (code < 0x100 ? "\\x" : "\\u") + code.toString(16).padStart(2, "0");
  });
}

// Replaces an element's children. Arrays are flattened, and null, undefined, false and "" are left out.
function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) {
    if (child !== null && child !== undefined && child !== false && child !== "")
      element.append(child instanceof Node ? child : printable(child));
  }
  return element;
}

function dress(element, classes, rest) {
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  if (classes.length > 0) element.setAttribute("class", classes.filter(Boolean).join(" "));
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") Object.assign(element.style, value);
    else if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value !== null && value !== undefined) element.setAttribute(name, printable(value));
  }
  return fill(element, rest);
}

// h("td.number", {title: "...", onclick() {}}, ...children). The attributes are optional.
function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  return dress(document.createElement(tag), classes, rest);
}

function svg(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  return dress(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, rest);
}

function button(label, onclick, attributes = {}) {
  return h("button", {type: "button", onclick, ...attributes}, label);
}

function checkbox(label, onchange) {
  const input = h("input", {type: "checkbox", onchange: () => onchange(input.checked)});
  return h("label.check", input, label);
}

// The page's navigation lists these.
function section(id, title, ...children) {
  return h("section.card", {id, "aria-label": title}, h("h2", title), children);
}

// Its content is built when it is first opened.
function disclosure(title, build) {
  const details = h("details", h("summary", title));
  details.addEventListener("toggle", () => details.append(build()), {once: true});
  return details;
}

// Wide content scrolls within itself, also by keyboard.
function scroller(label, content) {
  return h("div.scroller", {tabindex: 0, role: "group", "aria-label": label}, content);
}

// The first row is the heading. Columns with nothing below their heading are left out.
function textTable(rows) {
  if (!rows || rows.length < 2) return null;
  const [heading, ...body] = rows;
  const columns = [...heading.keys()].filter((column) => body.some((row) => row[column]));
  const cells = (tag, row) => columns.map((column) => h(column > 0 ? `${tag}.number` : tag, row[column]));
  const table = h("table.plain", h("thead", h("tr", cells("th", heading))),
                  h("tbody", body.map((row) => h("tr", cells("td", row)))));
  return scroller(heading[0] || "table", table);
}

// A sentence of cuwhy's own, in which `this` is a command.
function prose(text) {
  return text.split(/`([^`]+)`/).map((part, index) => (index % 2 === 1 ? h("code", part) : part));
}

function percentOf(fraction) {
  return `${(100 * fraction).toFixed(3)}%`;
}
