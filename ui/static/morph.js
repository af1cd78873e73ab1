// Redraws an element by changing only what differs, so that the focus, the scrolling and an opened fold all stay.
// An element with an id is matched by that id, wherever it has moved. So is a control, by the command that it
// sends: a box that the user is typing in never becomes another row's box. The rest are matched by position.
const idOf = (node) => {
  if (!node.dataset) return undefined;
  return node.dataset.id ?? node.dataset.edit ?? (node.matches('form, input, select') ? node.dataset.payload : undefined);
};
const holdsFocus = (node) => node.contains(document.activeElement);
const isBeingEdited = (node) => node.nodeName === 'TR' && node.dataset.id && holdsFocus(node) && document.activeElement.dataset.edit;

let hasKeptRow = false; // a row that has left its list stays on show for as long as the caret is in it

function morph(shown, wanted) {
  const old = [...shown.childNodes];
  const withId = new Map(old.filter(idOf).map((node) => [idOf(node), node]));
  const withoutId = old.filter((node) => !idOf(node));
  const children = [...wanted.childNodes].map((node) => {
    const id = idOf(node);
    const twin = id ? withId.get(id) : withoutId.shift();
    withId.delete(id);
    return twin?.nodeName === node.nodeName ? updated(twin, node) : node;
  });

  const staying = new Set(children);
  old.forEach((node, place) => {
    if (staying.has(node)) return;
    if (!isBeingEdited(node)) return node.remove();
    children.splice(place, 0, node);
    hasKeptRow = true;
  });
  putInOrder(shown, children);
}

function updated(twin, node) {
  if (twin.isEqualNode(node)) return twin;
  if (!node.attributes) return Object.assign(twin, { data: node.data });
  for (const name of twin.getAttributeNames()) {
    if (name !== 'open' && !node.hasAttribute(name)) twin.removeAttribute(name);
  }
  for (const { name, value } of node.attributes) {
    if (twin.getAttribute(name) !== value) twin.setAttribute(name, value);
  }
  morph(twin, node);
  return twin;
}

// An element that is moved loses the focus, so the others move around the one that has it.
function putInOrder(parent, children) {
  let next = null;
  for (const node of children.toReversed()) {
    const isInPlace = node.parentNode === parent && (node.nextSibling === next || holdsFocus(node));
    if (!isInPlace) parent.insertBefore(node, next);
    next = node;
  }
}
