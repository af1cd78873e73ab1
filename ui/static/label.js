// The next texts are in the page already, so an answer only has to hide the one that is showing.
const answered = [];
const style = document.head.appendChild(document.createElement('style'));
const showNext = () => {
  const gone = answered.slice(-200).map((ticket) => `[data-ticket="${ticket}"]`).join() || '[data-none]';
  style.textContent = `
    #pool-queue .offer { font-size: 18px; min-height: 6em; white-space: pre-wrap; overflow-wrap: anywhere; }
    #pool-queue .offer:is(${gone}), #pool-queue .offer:not(${gone}) ~ .offer { display: none; }`;
};
showNext();

// Before page.js sends the button's payload, it gets the ticket of the text that is showing.
document.addEventListener('click', (event) => {
  const button = event.target.closest('#pool-answers button');
  const payload = button && JSON.parse(button.dataset.payload);
  if (!payload || payload.pool === 'undo') return;
  const offer = [...document.querySelectorAll('#pool-queue .offer[data-ticket]')].find((o) => o.offsetParent);
  if (!offer || event.detail > 1) return event.stopPropagation();
  answered.push(Number(offer.dataset.ticket));
  button.dataset.payload = JSON.stringify({ ...payload, ticket: answered.at(-1) });
  showNext();
}, true);

document.addEventListener('keydown', (event) => {
  const isShortcut = event.ctrlKey || event.metaKey || event.altKey;
  if (isShortcut || event.repeat || event.target.closest('input, textarea, select')) return;
  const buttons = [...document.querySelectorAll('#pool-answers button')];
  buttons.find((b) => b.offsetParent && JSON.parse(b.dataset.payload).key === event.key)?.click();
});
