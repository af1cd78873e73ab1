// Label's keys. The next texts are in the page already, so an answer only hides the one that is showing.
const inLabel = (selector) => [...document.querySelectorAll(`#pool-answers ${selector}`)];
const hasSeveral = () => inLabel('[data-several]')[0]?.dataset.several === 'true';
const hiding = document.head.appendChild(document.createElement('style'));
let [showing, ticked] = [null, new Set()]; // the offer on show, and with several labels those given so far

// What U takes back, latest last: a text, or the texts of a group. It is this tab's, and outlasts a reload.
const keyed = JSON.parse(sessionStorage.getItem('fewshot-keyed')) ?? { steps: [] };
const keepKeyed = () => sessionStorage.setItem('fewshot-keyed', JSON.stringify(keyed));
function noteKeyed({ op, id, ids }) {
  if (!['label', 'skip', 'group'].includes(op)) return;
  keyed.steps = [...keyed.steps.slice(-200), ids ?? [id]];
  keepKeyed();
}

function answer(how, label) {
  const give = (labels) => queueEdit({ op: 'label', id: showing.id, is_random: showing.is_random, labels, value: labels.join('; ') });
  if (how === 'undo') {
    if (keyed.steps.length) queueEdit({ op: 'take back', ids: keyed.steps.pop() });
    keepKeyed();
  } else if (!showing) return;
  else if (how === 'skip') queueEdit({ op: 'skip', id: showing.id });
  else if (how === 'none') give([]);
  else if (how === 'enter') ticked.size && give([...ticked]);
  else if (!hasSeveral()) give([label]);
  else if (!ticked.delete(label)) ticked.add(label);
  followLabel();
}

document.addEventListener('click', ({ target, detail }) => {
  const button = target.closest('#pool-answers button[data-key]');
  if (!button || (detail > 1 && !hasSeveral())) return;
  answer(button.dataset.answer, button.dataset.label);
  if (detail) button.blur(); // or Enter would press it again
});

const filterClasses = (typed) => {
  for (const button of inLabel('[data-label]')) button.hidden = !button.dataset.label.toLowerCase().includes(typed.trim().toLowerCase());
};
document.addEventListener('keydown', (event) => {
  if (document.body.dataset.part !== 'label' || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  const [finder, key] = [inLabel('input[type=search]')[0], event.key.toLowerCase()];
  if (event.target === finder && ['enter', 'escape'].includes(key)) {
    const found = inLabel('[data-label]:not([hidden])');
    const named = found.find((button) => button.dataset.label.toLowerCase() === finder.value.trim().toLowerCase());
    if (key === 'enter' && finder.value.trim()) (named ?? found[0])?.click();
    finder.value = '';
    finder.blur();
    followLabel();
  } else if (event.target.closest('input, textarea, select')) return;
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

function followLabel() {
  const { address, opened } = masthead();
  if (!opened) return;
  if (keyed.opened !== opened || keyed.address !== address) {
    if (keyed.opened !== opened && keyed.address !== address) keyed.steps = []; // another session's rows
    Object.assign(keyed, { opened, address });
    keepKeyed();
  }
  if (document.body.dataset.part !== 'label') return;
  const gone = new Set();
  for (const { payload } of untaken()) {
    if (['label', 'skip', 'group'].includes(payload.op)) for (const id of payload.ids ?? [payload.id]) gone.add(id);
    if (payload.op === 'take back') for (const id of payload.ids) gone.delete(id);
  }
  const offers = [...document.querySelectorAll('#pool-queue [data-offer]')].map((offer) => JSON.parse(offer.dataset.offer));
  const next = offers.find(({ id }) => !gone.has(id)) ?? null;
  if (next?.id !== showing?.id) ticked = new Set(next?.guesses);
  showing = next;
  const rule = `#pool-queue .offer:not(${next ? `[data-id="${next.id}"]` : ':last-child'}) { display: none !important; }`;
  if (hiding.textContent !== rule) hiding.textContent = rule;
  for (const button of inLabel('[data-label]')) {
    const isOn = ticked.has(button.dataset.label);
    button.classList.toggle('chosen', isOn);
    if (hasSeveral()) button.setAttribute('aria-pressed', isOn);
  }
  for (const button of inLabel('[data-answer=enter]')) button.disabled = !ticked.size;
  filterClasses(inLabel('input[type=search]')[0]?.value ?? '');
}
