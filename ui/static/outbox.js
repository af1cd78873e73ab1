// Every command that changes a session waits here until the server has stored it. The outbox is in the
// browser's own storage, a key for each command, so it outlives a reload, a closed tab and a restart.
const RESEND_MS = 3000;
let outbox = null; // read when the page has arrived, and knows which database it is of
let lastNumber = 0;
let sentAt = 0;
let rejoinedAt = 0;

const storagePrefix = () => `fewshot-outbox ${masthead().store} `;
const storageKey = (command) => `${storagePrefix()}${command.outbox} ${command.number}`;
const storedUnder = (prefix) => Object.keys(localStorage).filter((key) => key.startsWith(prefix));
const takenUpTo = (name) => JSON.parse(masthead().taken ?? '{}')[name] ?? 0;
const untaken = () => (outbox ?? []).filter((command) => command.number > takenUpTo(command.outbox));

// Whatever earlier pages left unsent comes first. The server knows which of it has been done.
function openOutbox() {
  outbox ??= storedUnder(storagePrefix())
    .map((key) => JSON.parse(localStorage.getItem(key)))
    .sort((first, second) => first.number - second.number);
}

const commandsToSend = () => ({ commands: untaken() });
function sendOutbox() {
  sentAt = Date.now();
  tell('edits', commandsToSend);
  if (untaken().some(({ payload }) => payload.op === 'query')) tell('type', typedQuery); // it may have moved on
}

function queueEdit(payload, cell) {
  openOutbox();
  const { opened, address, version } = masthead();
  lastNumber = Math.max(Date.now(), lastNumber + 1, takenUpTo(opened) + 1, (outbox.at(-1)?.number ?? 0) + 1);
  const command = { outbox: opened, number: lastNumber, at: address, seen: Number(version), payload, cell };
  outbox.push(command);
  noteGroup(payload);
  try {
    localStorage.setItem(storageKey(command), JSON.stringify(command));
  } catch {
    command.isOnlyInMemory = true; // a paste of megabytes
  }
  sendOutbox();
  followPage();
}
window.addEventListener('beforeunload', (event) => {
  if (outbox?.some((command) => command.isOnlyInMemory)) event.preventDefault();
});

// Gradio's own controls say nothing when their request fails.
const plainFetch = window.fetch;
window.fetch = async (...asked) => {
  const isEvent = String(asked[0]?.url ?? asked[0]).includes('/queue/join');
  try {
    const response = await plainFetch(...asked);
    isCut ||= isEvent && !response.ok;
    return response;
  } catch (error) {
    isCut ||= isEvent;
    throw error;
  }
};
// A rejoin must wait until the server answers again: if one fails, Gradio reloads the page.
window.addEventListener('offline', () => noteUnreachable());

// A browser keeps every resume code that any of its tabs has used, each under a key of its own.
const CODE = 'fewshot-code ';
let codesKept;
const keptCodes = () => storedUnder(CODE).map((key) => key.slice(CODE.length)).join(' ');

function rejoin() {
  const { address, codes } = masthead();
  if (!isReachable || Date.now() - rejoinedAt < RESEND_MS) return;
  rejoinedAt = Date.now();
  trigger('rejoin', { address, visit: nudge().visit, codes: `${codes} ${keptCodes()}`, ...typedQuery() });
}

function followOutbox() {
  const { opened, codes, saved } = masthead();
  if (!opened) return;
  if (codes && codes !== codesKept) for (const code of codes.split(' ')) localStorage.setItem(CODE + code, '');
  codesKept = codes;
  openOutbox();
  const waiting = untaken();
  const done = outbox.filter((command) => !waiting.includes(command));
  followCells(done, waiting);
  if (saved === 'true') {
    for (const command of done) localStorage.removeItem(storageKey(command));
    outbox = waiting;
  }
  if (isCut) rejoin();
  else if (waiting.length && Date.now() - sentAt > RESEND_MS) sendOutbox();
  const isWaiting = waiting.length || isUnfilled() || hasTypedCells();
  document.querySelector('#masthead').dataset.state = isCut ? 'lost' : isWaiting ? 'waiting' : 'settled';
}
