// Runs once, inside an empty gr.HTML whose `trigger` reaches Python. Gradio makes a listener for each
// event name that it finds quoted here. editing.js comes next, in the same scope.
const send = {
  act: (payload) => trigger('act', payload),
  apply: (payload) => trigger('apply', payload),
  edit: (payload) => queueEdit(payload),
  look: (payload) => trigger('look', payload),
  manage: (payload) => trigger('manage', payload),
  pick: (payload) => trigger('pick', payload),
  reread: (payload) => trigger('reread', payload),
};
const masthead = () => document.querySelector('#masthead header')?.dataset ?? {};

document.addEventListener('click', (event) => {
  const button = event.target.closest('button[data-event]');
  if (!button) return;
  const { event: name, payload, confirm } = button.dataset;
  // By the second click of a double click, another row's button may lie under the pointer.
  if (event.detail > 1 && name !== 'look') return;
  if (!confirm || window.confirm(confirm)) send[name](JSON.parse(payload));
});

document.addEventListener('change', ({ target }) => {
  if (!target.matches('select[data-event]')) return;
  send[target.dataset.event]({ ...JSON.parse(target.dataset.payload), value: target.value });
  target.value = target.getAttribute('value'); // until the server has taken the choice
});

// gr.Plot has no click event, and forgets its zoom when it is redrawn.
const zooms = new Map();
const pickPoint = ({ points }) => {
  const index = points[0].customdata;
  if (Number.isInteger(index)) send.pick({ split: 'mapped', index });
};
const bindMaps = () => {
  for (const plot of document.querySelectorAll('.map .js-plotly-plot')) {
    if (!plot.on || plot.boundTo === plot.data) continue;
    plot.boundTo = plot.data;
    const key = plot.layout.meta;
    for (const name of ['plotly_click', 'plotly_relayout']) plot.removeAllListeners(name);
    plot.on('plotly_click', pickPoint);
    plot.on('plotly_relayout', () => {
      const { xaxis, yaxis } = plot.layout;
      const zoom = xaxis.autorange ? null : [xaxis.range, yaxis.range];
      if (JSON.stringify(zoom) !== (zooms.get(key) ?? 'null')) send.look({ map: key, zoom });
      zooms.set(key, JSON.stringify(zoom));
    });
  }
};

// The address names the open session, so that a reload comes back to it, and to this very visit.
const followAddress = () => {
  const { address: wanted, visit } = masthead();
  if (!wanted) return;
  sessionStorage.setItem('fewshot-visit', visit);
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
const reportPart = () => {
  const part = document.querySelector('#parts [role=tab][aria-selected=true]')?.dataset.tabId;
  if (!part || !masthead().part || part === masthead().part) reported = 0;
  else if (Date.now() - reported > 1000) {
    reported = Date.now();
    send.look({ part });
  }
};

let revealed;
const revealNews = () => {
  const news = document.querySelector('[data-reveal]');
  if (news && news.dataset.reveal !== revealed) news.scrollIntoView({ block: 'center' });
  revealed = news?.dataset.reveal;
};

const followPage = () => {
  bindMaps();
  followAddress();
  reportPart();
  revealNews();
  followEdits();
};
const watched = ['value', 'aria-selected', ...['address', 'part', 'taken', 'edit', 'reveal'].map((x) => `data-${x}`)];
new MutationObserver(followPage).observe(document.body, { childList: true, subtree: true, attributeFilter: watched });
setInterval(followPage, 1000);
