// Edits wait in an outbox until the server has taken them, so a lost connection or a restart loses none,
// and the header never says "saved" before it is true.
const RESEND_MS = 3000;
const isReload = performance.getEntriesByType('navigation')[0]?.type === 'reload';
let outbox = (isReload && JSON.parse(sessionStorage.getItem('fewshot-outbox'))) || [];
let [lastNumber, sentAt, rejoinedAt] = [0, 0, 0];
// What is typed in a cell and not yet stored, by the cell's `data-edit`. It outlasts every redrawing.
const typed = new Map();
let typing = null;
let editedAt;

const keepOutbox = () => sessionStorage.setItem('fewshot-outbox', JSON.stringify(outbox));
const sendOutbox = () => {
  sentAt = Date.now();
  tell('edits', { outbox });
};
function queueEdit(payload, cell) {
  lastNumber = Math.max(lastNumber + 1, Date.now());
  outbox.push({ ...payload, cell, number: lastNumber, at: masthead().address });
  keepOutbox();
  sendOutbox();
  followEdits();
}

const finishTyping = () => {
  const cell = typing;
  typing = null;
  if (cell) queueEdit({ ...JSON.parse(cell), value: typed.get(cell) }, cell);
};
document.addEventListener('input', ({ target }) => {
  if (!target.dataset.edit) return;
  typing = target.dataset.edit;
  typed.set(typing, target.value);
  followEdits();
});
document.addEventListener('focusin', ({ target }) => {
  if (target.dataset?.edit && target.tagName === 'INPUT') target.select(); // so typing replaces a label
});
document.addEventListener('focusout', finishTyping);
window.addEventListener('pagehide', finishTyping);
document.addEventListener('keydown', (event) => {
  const cell = event.target.dataset?.edit;
  if (cell && event.key === 'Enter' && !event.shiftKey && !event.isComposing) {
    event.preventDefault();
    finishTyping();
  } else if (cell && event.key === 'Escape') {
    typed.delete(cell);
    typing = null;
    followEdits();
  }
});

// Gradio's own controls say nothing when their request fails.
const plainFetch = window.fetch;
window.fetch = async (...request) => {
  const isEvent = String(request[0]?.url ?? request[0]).includes('/queue/join');
  try {
    const response = await plainFetch(...request);
    isCut ||= isEvent && !response.ok;
    return response;
  } catch (error) {
    isCut ||= isEvent;
    throw error;
  }
};
window.addEventListener('offline', () => (isCut = true));

const followConnection = () => {
  const { address } = masthead();
  if (isCut && address && navigator.onLine && Date.now() - rejoinedAt > RESEND_MS) {
    rejoinedAt = Date.now();
    trigger('rejoin', { address, visit: nudge().visit, text: typedQuery().values[0] });
  }
  return isCut;
};

function followEdits() {
  const { taken, refused, opened } = masthead();
  if (!taken) return;
  const done = outbox.filter(({ number }) => number <= Number(taken));
  outbox = outbox.filter((edit) => !done.includes(edit));
  for (const { cell, number } of done) {
    const stays = cell === typing || outbox.some((edit) => edit.cell === cell);
    if (!stays && !JSON.parse(refused).includes(number)) typed.delete(cell);
  }
  if (done.length) keepOutbox();
  if (opened !== editedAt && !outbox.length && !typing) typed.clear(); // those were another session's cells
  editedAt = opened;

  const isLost = followConnection();
  if (outbox.length && !isLost && Date.now() - sentAt > RESEND_MS) sendOutbox();
  const shown = new Set();
  for (const cell of document.querySelectorAll('[data-edit]')) {
    const key = cell.dataset.edit;
    const value = typed.get(key) ?? cell.getAttribute('value');
    shown.add(key);
    if (cell.value !== value.replaceAll(/\r\n?/g, '\n')) cell.value = value;
    if (key === typing && cell !== document.activeElement && document.activeElement.dataset.edit) {
      typing = null; // its row has moved, and the caret follows
      cell.focus();
      cell.setSelectionRange(value.length, value.length);
      typing = key;
    }
  }
  for (const choice of document.querySelectorAll('select[data-event]')) {
    if (choice.value !== choice.getAttribute('value') && choice !== document.activeElement) choice.value = choice.getAttribute('value');
  }
  const isWaiting = outbox.length || isUnfilled() || [...typed.keys()].some((key) => shown.has(key));
  const state = isLost ? 'lost' : isWaiting ? 'waiting' : 'settled';
  document.querySelector('#masthead').dataset.state = state;
}
