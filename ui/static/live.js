// Sends events to live.py in order, and draws the regions of HTML that it sends back.
const RETRY_MS = 1500;
const nudge = () => document.querySelector('#nudge i')?.dataset ?? {};
const regions = new Map();
let unsent = [];
let isReachable = true;
let outages = 0;
let drawnFor; // the opening of a session that the regions are of
let seen = 0; // the number of the last reply, or -1 to have everything sent again
let refills = 0; // how often the server has had new values for Gradio's fields
let refillAsked = 0;
let timer = 0;
let isSending = false;
let isAsking = false;
let mustAskAgain = false;
let isCut = false; // a request has failed, so the page must join its visit again

const request = (route, body) =>
  fetch(`${window.gradio_config.root.replace(/\/$/, '')}/fewshot/${route}`, {
    method: 'POST',
    headers: { 'Content-Type': 'application/json' },
    body: JSON.stringify({ visit: nudge().visit, ...body }),
  });

function noteUnreachable() {
  outages += 1;
  isReachable = false;
  isCut = true;
}

async function post(route, body) {
  const outagesBefore = outages;
  try {
    const response = await request(route, body);
    // A reply to a request from before an outage does not show that the outage is over.
    if (outages === outagesBefore) isReachable = response.ok || response.status === 410; // 410: it is back, without this visit
    if (response.ok) return (await response.json()) ?? {};
    isCut = true;
  } catch {
    noteUnreachable();
  }
  return null;
}

function saveFile(name, blob) {
  const link = Object.assign(document.createElement('a'), { href: URL.createObjectURL(blob), download: name });
  link.click();
  URL.revokeObjectURL(link.href);
}

async function fetchFile() {
  const response = await request('file');
  if (response.status === 200) saveFile(decodeURIComponent(response.headers.get('X-Name')), await response.blob());
}

// A payload that is a function is read as it is sent, so that only the latest text goes.
async function tell(name, payload) {
  if (name && !unsent.some(([, waiting]) => waiting === payload)) unsent.push([name, payload]);
  if (isSending || !nudge().visit) return;
  isSending = true;
  while (unsent.length) {
    await post('events', { events: unsent.splice(0).map(([n, p]) => [n, typeof p === 'function' ? p() : p]) });
    askForChanges();
  }
  isSending = false;
}

async function askForChanges() {
  mustAskAgain = true;
  if (isAsking || !nudge().visit) return;
  clearTimeout(timer);
  isAsking = true;
  mustAskAgain = false;
  const reply = await post('changes', { seen });
  if (reply) {
    seen = reply.number;
    refills = reply.refills;
    if (drawnFor && drawnFor !== reply.opened) {
      // A tab that is not on show is not drawn, and must not keep another session's rows.
      for (const name of regions.keys()) if (name !== 'masthead') regions.set(name, '');
      seen = -1;
      mustAskAgain = true;
    }
    drawnFor = reply.opened;
    for (const [name, html] of Object.entries(reply.regions)) regions.set(name, html);
    if (reply.file) fetchFile().catch(() => (isCut = true));
    if (isUnfilled() && refillAsked !== refills) trigger('refill');
    refillAsked = refills;
  }
  isAsking = false;
  followPage();
  if (mustAskAgain || reply?.pause === 0) askForChanges();
  else timer = setTimeout(askForChanges, reply?.pause ?? RETRY_MS);
}

const isUnfilled = () => refills > Number(nudge().refilled);

// Gradio makes a tab's elements only when it is first shown, and may make them again.
function drawRegions() {
  const focused = document.activeElement;
  const caret = [focused.selectionStart, focused.selectionEnd];
  for (const element of document.querySelectorAll('[data-region]')) {
    const html = regions.get(element.dataset.region);
    const mustLetGo = element.keptFor && element.keptFor !== focused;
    if (html === undefined || (element.drawn === html && !mustLetGo && (element.firstChild || !html))) continue;
    const wanted = document.createElement('template');
    wanted.innerHTML = element.drawn = html;
    hasKeptRow = false;
    morph(element, wanted.content);
    element.keptFor = hasKeptRow ? focused : null;
  }
  if (focused.dataset.edit && !focused.isConnected) refocusCell(focused.dataset.edit, caret);
}

let lastNudge;
let lastArrival;
// Each of Gradio's events changes the nudge, and the page then asks what else has changed.
function followNudge() {
  const { visit, arrival, nudge: number } = nudge();
  if (!visit || visit + number === lastNudge) return;
  if (visit + arrival !== lastArrival) {
    seen = -1;
    refills = refillAsked = 0;
    isCut = false;
  }
  lastNudge = visit + number;
  lastArrival = visit + arrival;
  tell();
  askForChanges();
}
