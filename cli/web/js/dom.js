// Builds elements. Text enters the document only here, and only as text nodes.

const $ = (selector) => document.querySelector(selector);

const nodesOf = (children) =>
  children.flat().filter(Boolean).map((child) => (child instanceof Node ? child : visible(child)));

function fill(parent, ...children) {
  parent.replaceChildren(...nodesOf(children));
  return parent;
}

// `tag` may carry classes, as in "p.soft".
function element(tag, ...children) {
  const [name, ...classes] = tag.split(".");
  const made = document.createElement(name);
  made.classList.add(...classes);
  return fill(made, ...children);
}

function button(text, onClick) {
  const made = element("button", text);
  made.addEventListener("click", onClick);
  return made;
}

function meter(share) {
  const bar = element("i");
  bar.style.width = `${100 * clamp(share, 0, 1)}%`;
  return element("span.meter", bar);
}

function showEmpty(section, reason) {
  $(section).classList.add("is-empty");
  fill($(`${section} .body`), element("p.empty", sentence(reason)));
}

// `entries` are pairs of a name and a colour.
function showLegend(section, entries) {
  fill($(`${section} .legend`), entries.map(([name, colour]) => {
    const swatch = element("i");
    swatch.style.background = colour;
    return element("li", swatch, name);
  }));
}

// `facts` are pairs of a name and a value. Those with no value are left out.
function details(title, facts, code) {
  const known = facts.filter(([, value]) => value);
  const list = element("dl", known.flatMap(([name, value]) => [element("dt", name), element("dd", value)]));
  return element("div.details", element("h3", title), list, code && element("code", code));
}

// With no content, it hides the tooltip.
function showTooltip(pointer, content) {
  const tooltip = $("#tooltip");
  tooltip.hidden = !content;
  if (!content) return;
  fill(tooltip, content);
  const beside = (at, size, room) => Math.max(4, at + 14 + size < room - 4 ? at + 14 : at - 14 - size);
  const room = document.documentElement;
  tooltip.style.left = `${beside(pointer.clientX, tooltip.offsetWidth, room.clientWidth)}px`;
  tooltip.style.top = `${beside(pointer.clientY, tooltip.offsetHeight, room.clientHeight)}px`;
}
