// Label's keys. The next texts are in the page already, so an answer only hides the one that is showing,
// and Undo shows it again without waiting for the server. An offer is known by its `data-id`.
const KEPT_STEPS = 200;
const inLabel = (selector) => [...document.querySelectorAll(`#pool-answers ${selector}`)];
const hasSeveral = () => inLabel('[data-several]')[0]?.dataset.several === 'true';
const offerElements = () => [...document.querySelectorAll('#pool-queue [data-offer]')];
const hiding = document.head.appendChild(document.createElement('style'));

let showing = null; // the offer on show: its `key`, and what its `data-offer` holds
let ticked = new Set(); // the ids of the classes that Enter would give
let returned = []; // the steps that were undone and whose texts wait for a new answer, latest first
const answeredOffers = new Map(); // copies of their elements, by key, since the server stops sending them

// What U takes back, latest last. It is this tab's, outlasts a reload, and holds no text.
const undoable = JSON.parse(sessionStorage.getItem('fewshot-answers')) ?? { steps: [] };
const keepUndoable = () => sessionStorage.setItem('fewshot-answers', JSON.stringify(undoable));

function noteStep(step) {
  undoable.steps.push(step);
  if (undoable.steps.length > KEPT_STEPS) answeredOffers.delete(undoable.steps.shift().key);
  keepUndoable();
}

// `undo` is the command that takes `command` back.
function giveAnswer(command, undo) {
  const { key, id } = showing;
  answeredOffers.set(key, offerElements().find((offer) => offer.dataset.id === key).cloneNode(true));
  noteStep({ key, ticks: [...ticked], undo: undo ?? { op: 'take back', ids: [id] } });
  returned = returned.filter((step) => step.key !== key);
  queueEdit({ ...command, id, hides: [key] });
}

function giveLabels(classIds) {
  const names = inLabel('[data-class]').filter((button) => classIds.includes(Number(button.dataset.class)));
  const value = names.map((button) => button.dataset.label).join('; '); // for the message, if it is refused
  giveAnswer({ op: 'label', class_ids: classIds, is_random: showing.is_random, value });
}

function undoAnswer() {
  const step = undoable.steps.pop();
  if (!step) return;
  keepUndoable();
  if (step.key) returned.unshift(step);
  queueEdit({ ...step.undo, shows: step.key ? [step.key] : step.undo.ids.map(String) });
}

function answer(how, classId) {
  if (how === 'undo') return undoAnswer();
  if (!showing) return;
  const { id, class_id, earlier, is_random } = showing;
  if (['yes', 'no'].includes(how) !== Boolean(class_id)) return; // that key is for the other kind of offer
  if (class_id) giveAnswer({ op: 'recheck', class_id, applies: how === 'yes' }, { op: 'take back recheck', id, class_id, earlier });
  else if (how === 'skip') giveAnswer({ op: 'skip', is_random });
  else if (how === 'none') giveLabels([]);
  else if (how === 'enter') ticked.size && giveLabels([...ticked]);
  else if (!hasSeveral()) giveLabels([classId]);
  else if (!ticked.delete(classId)) ticked.add(classId);
  followLabel();
}

// Naming a group answers several texts at once. Its button or form sends the command.
function noteGroup({ op, ids }) {
  if (op === 'group') noteStep({ undo: { op: 'take back', ids } });
}

document.addEventListener('click', ({ target, detail }) => {
  const button = target.closest('#pool-answers button[data-key]');
  const isToggle = hasSeveral() && button?.dataset.class;
  if (!button || (detail > 1 && !isToggle)) return; // a double click must not answer the next text too
  answer(button.dataset.answer, Number(button.dataset.class));
  if (detail) button.blur(); // or Enter would press it again
});

const filterClasses = (typed) => {
  const wanted = typed.trim().toLowerCase();
  for (const button of inLabel('[data-label]')) button.hidden = !button.dataset.label.toLowerCase().includes(wanted);
};

function leaveFinder(finder, givesClass) {
  const typed = finder.value.trim().toLowerCase();
  const found = inLabel('[data-label]:not([hidden])');
  const named = found.find((button) => button.dataset.label.toLowerCase() === typed);
  if (givesClass && typed) (named ?? found[0])?.click();
  finder.value = '';
  finder.blur();
  followLabel();
}

document.addEventListener('keydown', (event) => {
  if (document.body.dataset.part !== 'label' || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  const finder = inLabel('input[type=search]')[0];
  const key = event.key.toLowerCase();
  if (event.target === finder && ['enter', 'escape'].includes(key)) leaveFinder(finder, key === 'enter');
  else if (event.target.closest('input, textarea, select')) return;
  else if (key === '/' && finder) {
    event.preventDefault();
    finder.focus();
  } else if (key !== 'enter' || !event.target.closest('button:not([aria-selected=true]), summary, a')) {
    // By its place too, since some keyboards need Shift for a digit.
    const digit = event.code.match(/^(?:Digit|Numpad)(\d)$/)?.[1];
    inLabel('[data-key]').find((button) => [key, digit].includes(button.dataset.key))?.click();
  }
});
document.addEventListener('input', ({ target }) => target.closest('#pool-answers') && followLabel());
document.addEventListener('submit', ({ target }) => {
  if (target.closest('#pool-answers, #pool-groups')) document.activeElement.blur(); // the next key is an answer
});

// A starter task that becomes a session changes only the address, and a restart only the opening.
function forgetOtherSessions() {
  const { address, opened } = masthead();
  if (undoable.opened === opened && undoable.address === address) return;
  if (undoable.opened !== opened && undoable.address !== address) {
    undoable.steps = [];
    returned = [];
    answeredOffers.clear();
    showing = null;
  }
  Object.assign(undoable, { opened, address });
  keepUndoable();
}

// The keys of the offers that commands still in the outbox have answered, and of those that they bring back.
function changesOnTheirWay() {
  const hidden = new Set();
  const shown = new Set();
  for (const { payload } of untaken()) {
    for (const key of payload.hides ?? (payload.op === 'group' ? payload.ids.map(String) : [])) hidden.add(key);
    for (const key of payload.shows ?? []) {
      hidden.delete(key);
      shown.add(key);
    }
  }
  return { hidden, shown };
}

// The text that was last taken back comes first. Else the one on show stays, whatever the server reorders.
function nextOffer() {
  const { hidden, shown } = changesOnTheirWay();
  const offers = new Map(offerElements().map((offer) => [offer.dataset.id, offer]));
  const isAtHand = (key) => offers.has(key) || answeredOffers.has(key);
  returned = returned.filter(({ key }) => !hidden.has(key) && (isAtHand(key) || shown.has(key)));
  if (returned.length) {
    const { key } = returned[0];
    if (offers.has(key) || !isAtHand(key)) return offers.get(key); // after a reload, only the server has it
    const copy = answeredOffers.get(key).cloneNode(true);
    document.querySelector('#pool-queue [data-region]').prepend(copy);
    return copy;
  }
  const isOpen = (key) => offers.has(key) && !hidden.has(key);
  return offers.get([showing?.key, ...offers.keys()].find(isOpen));
}

function followLabel() {
  if (!masthead().opened) return;
  forgetOtherSessions();
  if (document.body.dataset.part !== 'label' || !document.querySelector('#pool-queue [data-region]')) return;
  const element = nextOffer();
  const next = element ? { key: element.dataset.id, ...JSON.parse(element.dataset.offer) } : null;
  if (next?.key !== showing?.key) ticked = new Set(returned[0]?.ticks ?? next?.guesses);
  showing = next;

  const otherOffers = `#pool-queue .offer:not(${next ? `[data-id="${next.key}"]` : ':last-child'})`;
  const otherButtons = `#pool-answers .${next?.class_id ? 'for-labels' : 'for-rechecks'}`;
  const rule = `${otherOffers}, ${otherButtons} { display: none !important; }`;
  if (hiding.textContent !== rule) hiding.textContent = rule;
  for (const button of inLabel('[data-class]')) {
    const isOn = ticked.has(Number(button.dataset.class));
    button.classList.toggle('chosen', isOn);
    if (hasSeveral()) button.setAttribute('aria-pressed', isOn);
  }
  for (const button of inLabel('[data-answer=enter]')) button.disabled = !ticked.size;
  filterClasses(inLabel('input[type=search]')[0]?.value ?? '');
}
