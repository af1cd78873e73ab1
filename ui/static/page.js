// Runs once, inside an empty gr.HTML whose `trigger` reaches Python through Gradio, which makes a listener
// for each event name that it finds quoted. The other scripts come first, in the same scope.
const send = (name, payload, control) => {
  if (payload.go) goTo(payload.go);
  if (name === 'act') trigger('act', payload);
  else if (name === 'edit') queueEdit(payload, control);
  else tell(name, payload);
  if (payload.go || payload.adopt) window.scrollTo({ top: 0 });
};
const tabOf = (part) => document.querySelector(`#parts [role=tab][data-tab-id="${CSS.escape(part)}"]`);
const goTo = (part) => {
  tabOf(part)?.click();
  tabOf(part)?.focus({ preventScroll: true }); // the button that was pressed has gone from view
};
const masthead = () => document.querySelector('#masthead header')?.dataset ?? {};

document.addEventListener('click', (event) => {
  const button = event.target.closest(':is(button, [role=button])[data-event]');
  if (!button) return;
  const { event: name, payload, confirm } = button.dataset;
  // By the second click of a double click, another row's button may lie under the pointer.
  if (event.detail > 1 && name !== 'look') return;
  if (!confirm || window.confirm(confirm)) send(name, JSON.parse(payload));
});

document.addEventListener('keydown', (event) => {
  if (!event.target.matches('[role=button][data-event]') || !['Enter', ' '].includes(event.key)) return;
  event.preventDefault();
  event.target.dispatchEvent(new MouseEvent('click', { bubbles: true }));
});

const queryBoxes = () => [...document.querySelectorAll('#query-row textarea, #query-row input')];
const typedQuery = () => ({ values: queryBoxes().map((box) => box.value) });
document.addEventListener('input', ({ target }) => target.closest('#query-row') && tell('type', typedQuery));
document.addEventListener('keydown', (event) => {
  if (event.key !== 'Enter' || event.shiftKey || event.isComposing || !event.target.closest('#query-row')) return;
  const { values } = typedQuery();
  if (masthead().opened && values[0].trim()) queueEdit({ op: 'query', value: values[0], values });
});

// The presenter's view is a matter of style, and of the address, so that a link can open in it.
const present = (isOn) => {
  document.body.classList.toggle('presenting', isOn);
  const address = new URL(window.location);
  if (isOn) address.searchParams.set('present', '1');
  else address.searchParams.delete('present');
  window.history.replaceState(null, '', address);
};
if (new URL(window.location).searchParams.has('present')) present(true);
document.addEventListener('click', ({ target }) => {
  if (!target.closest('#present')) return;
  present(!document.body.classList.contains('presenting'));
  if (!['why', 'neighbours', 'prompt'].includes(masthead().part)) send('look', { go: 'compare' });
});

// The address names the open session, so that a reload comes back to it, and to this very visit.
const followAddress = () => {
  const wanted = masthead().address;
  if (!wanted) return;
  if (sessionStorage.getItem('fewshot-visit') !== nudge().visit) sessionStorage.setItem('fewshot-visit', nudge().visit);
  const [name, value] = wanted.split('=');
  const address = new URL(window.location);
  if (address.searchParams.get(name) === value && !(name === 'task' && address.searchParams.has('session'))) return;
  address.searchParams.delete('session');
  address.searchParams.delete('task');
  address.searchParams.set(name, value);
  window.history.replaceState(null, '', address);
};

// Some parts are drawn only while they show. Gradio's own event is lost if it comes as the page arrives.
let reported = 0;
let partAsked = new URL(window.location).searchParams.get('tab');
const followPart = () => {
  if (partAsked && masthead().part) {
    const asked = tabOf(partAsked);
    partAsked = null;
    asked?.click();
  }
  const part = document.querySelector('#parts [role=tab][aria-selected=true]')?.dataset.tabId;
  if (!part || !masthead().part) return;
  if (document.body.dataset.part !== part) {
    document.body.dataset.part = part;
    reported = 0;
    const address = new URL(window.location);
    if (part === 'compare') address.searchParams.delete('tab');
    else address.searchParams.set('tab', part);
    window.history.replaceState(null, '', address);
  }
  if (part === masthead().part) reported = 0;
  else if (Date.now() - reported > 1000) {
    reported = Date.now();
    tell('look', { part });
  }
};

const revealed = new Set();
const revealNews = () => {
  for (const news of document.querySelectorAll('[data-reveal]')) {
    if (!revealed.has(news.dataset.reveal)) news.scrollIntoView({ block: 'nearest' });
    revealed.add(news.dataset.reveal);
  }
};

// Brings the page into line with the server's latest reply and with what the user has done since.
let isFollowing = false;
function followPage() {
  if (isFollowing) return;
  isFollowing = true;
  try {
    followNudge();
    drawRegions();
    followAddress();
    followPart();
    revealNews();
    followOutbox();
    followLabel();
  } finally {
    isFollowing = false;
    gradioChanges.takeRecords(); // these were our own
  }
}
const gradioChanges = new MutationObserver(followPage);
gradioChanges.observe(document.body, { childList: true, subtree: true, attributeFilter: ['aria-selected', 'data-nudge'] });
setInterval(followPage, 1000);
