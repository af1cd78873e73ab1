// Sends events to live.py in order, and draws the regions of HTML that it sends back.
const RETRY_MS = 1500;
const nudge = () => document.querySelector('#nudge i')?.dataset ?? {};
const regions = new Map();
let unsent = [];
let isReachable = true;
let drawnFor; // the opening of a session that the regions are of
let [seen, refills, refillAsked, timer] = [0, 0, 0, 0];
let [isSending, isAsking, mustAskAgain, isCut] = [false, false, false, false];

const request = (route, body) =>
  fetch(`${window.gradio_config.root.replace(/\/$/, '')}/fewshot/${route}`, {
    method: 'POST',
    headers: { 'Content-Type': 'application/json' },
    body: JSON.stringify({ visit: nudge().visit, ...body }),
  });

async function post(route, body) {
  try {
    const response = await request(route, body);
    isReachable = response.ok || response.status === 410; // 410: the server is back, without this visit
    if (response.ok) return (await response.json()) ?? {};
  } catch {
    isReachable = false;
  }
  isCut = true;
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
  [isAsking, mustAskAgain] = [true, false];
  const reply = await post('changes', { seen });
  if (reply) {
    [seen, refills] = [reply.number, reply.refills];
    if (drawnFor && drawnFor !== reply.opened) {
      // A tab that is not on show is not drawn, and must not keep another session's rows.
      for (const name of regions.keys()) if (name !== 'masthead') regions.set(name, '');
      [seen, mustAskAgain] = [-1, true];
    }
    drawnFor = reply.opened;
    for (const [name, html] of Object.entries(reply.regions)) regions.set(name, html);
    if (reply.file) fetchFile().catch(() => (isCut = true));
    if (reply.redraw) trigger('redraw');
    if (isUnfilled() && refillAsked !== refills) trigger('refill');
    refillAsked = refills;
  }
  isAsking = false;
  followPage();
  if (mustAskAgain || reply?.pause === 0) askForChanges();
  else timer = setTimeout(askForChanges, reply?.pause ?? RETRY_MS);
}

const isUnfilled = () => refills > Number(nudge().refilled);

// Changes only what differs, so that the focus, the scrolling and an opened fold all stay.
function morph(shown, wanted) {
  const old = [...shown.childNodes];
  const fresh = [...wanted.childNodes];
  fresh.forEach((node, index) => {
    const twin = old[index];
    if (!twin) shown.append(node);
    else if (twin.nodeName !== node.nodeName) twin.replaceWith(node);
    else if (twin.isEqualNode(node)) return;
    else if (!node.attributes) twin.data = node.data;
    else {
      for (const name of twin.getAttributeNames()) if (name !== 'open' && !node.hasAttribute(name)) twin.removeAttribute(name);
      for (const { name, value } of node.attributes) if (twin.getAttribute(name) !== value) twin.setAttribute(name, value);
      morph(twin, node);
    }
  });
  for (const node of old.slice(fresh.length)) node.remove();
}

// Gradio makes a part's elements only when it is first shown, and may make them again.
function drawRegions() {
  for (const element of document.querySelectorAll('[data-region]')) {
    const html = regions.get(element.dataset.region);
    if (html === undefined || (element.drawn === html && (element.firstChild || !html))) continue;
    const wanted = document.createElement('template');
    wanted.innerHTML = element.drawn = html;
    morph(element, wanted.content);
  }
}

let [lastNudge, lastArrival] = [];
function followNudge() {
  const { visit, arrival, nudge: number } = nudge();
  if (!visit || visit + number === lastNudge) return;
  if (visit + arrival !== lastArrival) [seen, refills, refillAsked, isCut] = [-1, 0, 0, false];
  [lastNudge, lastArrival] = [visit + number, visit + arrival];
  tell();
  askForChanges();
}
