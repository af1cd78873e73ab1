// Boxes, ticks and choices. Each shows what the user gave it until the server has taken that, whatever is
// redrawn meanwhile. What was refused stays in its box, to be mended.
const typed = new Map(); // by the cell's `data-edit`, which names its row or class by id
let typing = null; // the `data-edit` of the cell whose text has not been sent yet
let editedAt; // the opening of the session that `typed` is of

const cellsShown = () => [...document.querySelectorAll('[data-edit]')];
const hasTypedCells = () => typed.size > 0 && cellsShown().some((cell) => typed.has(cell.dataset.edit));

// For a box that a redraw has replaced, since its row has no id.
function refocusCell(key, caret) {
  const cell = cellsShown().find((box) => box.dataset.edit === key);
  if (!cell) return finishTyping();
  cell.value = typed.get(key) ?? cell.value;
  cell.focus();
  cell.setSelectionRange(...caret);
}

const finishTyping = () => {
  const cell = typing;
  typing = null;
  if (!cell) return;
  const queued = untaken().findLast((command) => command.cell === cell)?.payload.value;
  const was = queued ?? cellsShown().find((box) => box.dataset.edit === cell)?.getAttribute('value');
  queueEdit({ ...JSON.parse(cell), value: typed.get(cell), was }, cell);
};
document.addEventListener('input', ({ target }) => {
  if (!target.dataset.edit) return;
  typing = target.dataset.edit;
  typed.set(typing, target.value);
  followPage();
});
document.addEventListener('focusin', ({ target }) => {
  if (target.dataset?.edit && target.tagName === 'INPUT') target.select(); // so typing replaces a label
});
document.addEventListener('focusout', () => isFollowing || finishTyping()); // a redraw is not the user leaving
window.addEventListener('pagehide', finishTyping);
document.addEventListener('keydown', (event) => {
  const cell = event.target.dataset?.edit;
  if (cell && event.key === 'Enter' && !event.shiftKey && !event.isComposing) {
    event.preventDefault();
    finishTyping();
  } else if (cell && event.key === 'Escape') {
    typed.delete(cell);
    typing = null;
    followPage();
  }
});

// Ticks and choices are known by their payload.
const valueOf = (control) => (control.type === 'checkbox' ? control.checked : control.value);
document.addEventListener('change', ({ target }) => {
  if (!target.matches('select[data-event], input[type=checkbox][data-event]')) return;
  const { event, payload } = target.dataset;
  send(event, { ...JSON.parse(payload), value: valueOf(target) }, payload);
});
document.addEventListener('input', ({ target }) => {
  if (target.matches('input[type=search][data-event]')) send(target.dataset.event, { ...JSON.parse(target.dataset.payload), value: target.value });
});

// A form's box is emptied when it is sent, and gets its text back if that is refused.
const formsShown = () => [...document.querySelectorAll('form[data-event]')];
document.addEventListener('submit', (event) => {
  const form = event.target;
  if (!form.dataset.event) return;
  event.preventDefault();
  const { event: name, payload } = form.dataset;
  send(name, { ...JSON.parse(payload), ...Object.fromEntries(new FormData(form)) }, payload);
  if (name === 'edit') form.elements.value.value = '';
});

function followCells(done, waiting) {
  const { refused, opened } = masthead();
  for (const command of done.filter(({ isSettled }) => !isSettled)) {
    const { cell, number, payload } = Object.assign(command, { isSettled: true });
    const isInUse = cell === typing || waiting.some((later) => later.cell === cell);
    if (JSON.parse(refused).includes(number)) {
      const box = formsShown().find((form) => form.dataset.payload === cell)?.elements.value;
      if (box) box.value ||= payload.value;
    } else if (!isInUse) typed.delete(cell);
  }
  if (opened !== editedAt && !waiting.length && !typing) typed.clear(); // those were another session's cells
  if (opened !== editedAt) for (const option of document.querySelectorAll('form option')) option.selected = option.defaultSelected;
  editedAt = opened;

  for (const cell of cellsShown()) {
    const key = cell.dataset.edit;
    const value = typed.get(key) ?? cell.getAttribute('value');
    if (cell.value !== value.replaceAll(/\r\n?/g, '\n')) cell.value = value;
  }
  const queued = (control) => waiting.findLast(({ cell }) => cell === control.dataset.payload)?.payload.value;
  const isOnItsWay = (control) => control.dataset.event !== 'edit' && (isSending || isAsking);
  for (const tick of document.querySelectorAll('input[type=checkbox][data-event]')) {
    if (!isOnItsWay(tick)) tick.checked = queued(tick) ?? tick.hasAttribute('checked');
  }
  for (const choice of document.querySelectorAll('select[data-event]')) {
    const value = queued(choice) ?? choice.getAttribute('value');
    if (choice.value !== value && !isOnItsWay(choice)) choice.value = value;
  }
  for (const search of document.querySelectorAll('input[type=search][data-event]')) {
    if (search !== document.activeElement && !isOnItsWay(search)) search.value = search.getAttribute('value');
  }
}
