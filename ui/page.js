// Runs once, inside an empty gr.HTML whose `trigger` reaches Python. Gradio makes a listener for each
// event name that it finds quoted here.
const send = {
  act: (payload) => trigger('act', payload),
  apply: (payload) => trigger('apply', payload),
  manage: (payload) => trigger('manage', payload),
  pick: (payload) => trigger('pick', payload),
};

document.addEventListener('click', (event) => {
  const button = event.target.closest('button[data-event]');
  if (button && (!button.dataset.confirm || window.confirm(button.dataset.confirm))) {
    send[button.dataset.event](JSON.parse(button.dataset.payload));
  }
});

// gr.Plot has no click event, so bind Plotly's own. Redrawing a figure can drop it.
const pickPoint = ({ points }) => {
  const index = points[0].customdata;
  if (Number.isInteger(index)) send.pick({ split: 'mapped', index });
};
const bindMaps = () => {
  for (const plot of document.querySelectorAll('.map .js-plotly-plot')) {
    plot.removeListener?.('plotly_click', pickPoint);
    plot.on?.('plotly_click', pickPoint);
  }
};

// The address names the open session, so that a reload comes back to it.
const followAddress = () => {
  const wanted = document.querySelector('[data-address]')?.dataset.address;
  if (!wanted) return;
  const [name, value] = wanted.split('=');
  const address = new URL(window.location);
  if (address.searchParams.get(name) === value && !(name === 'task' && address.searchParams.has('session'))) return;
  address.searchParams.delete('session');
  address.searchParams.delete('task');
  address.searchParams.set(name, value);
  window.history.replaceState(null, '', address);
};

new MutationObserver(() => {
  bindMaps();
  followAddress();
}).observe(document.body, { childList: true, subtree: true, attributeFilter: ['data-address'] });
