// Builds elements. Text enters the document only here, and only as text nodes.

const TOOLTIP_GAP = 18;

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
  // It goes above the pointer if it can, clear of the host's rows and the line to a launch.
  const { clientX: x, clientY: y } = pointer, { offsetWidth: width, offsetHeight: height } = tooltip;
  const above = y - TOOLTIP_GAP - height;
  tooltip.style.left = `${clamp(x - width / 2, 0, document.documentElement.clientWidth - width)}px`;
  tooltip.style.top = `${above >= 0 ? above : y + TOOLTIP_GAP}px`;
}
