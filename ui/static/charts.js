// Draws Plotly figures inside the page's regions, and saves any chart as an image. ui/charts/images.py writes the HTML.
const STACK_BELOW_PX = 640;
const STACKED_HEIGHT_PX = 760;

let plotlyLoaded;
const loadPlotly = () =>
  (plotlyLoaded ??= new Promise((resolve, reject) => {
    const src = `${window.gradio_config.root.replace(/\/$/, '')}/fewshot/plotly.js`;
    const onerror = () => {
      plotlyLoaded = undefined; // so that the next figure asks again
      reject();
    };
    document.head.append(Object.assign(document.createElement('script'), { src, onload: resolve, onerror }));
  }));

// Plotly puts its style rules into the document, from where they do not reach a shadow root.
let plotlySheet;
function plotlyStyles() {
  if (!plotlySheet) {
    plotlySheet = new CSSStyleSheet();
    const rules = [...(document.getElementById('plotly.js-style-global')?.sheet.cssRules ?? [])];
    plotlySheet.replaceSync(rules.map((rule) => rule.cssText).join('\n'));
  }
  return plotlySheet;
}

// Two maps side by side are too small on a phone.
function stackMaps(layout) {
  layout.height = STACKED_HEIGHT_PX;
  layout.xaxis.domain = layout.xaxis2.domain = [0, 1];
  layout.yaxis.domain = [0.55, 1];
  layout.yaxis2.domain = [0, 0.45];
}

// The drawing lives in a shadow root, so redrawing a region changes only the attribute that holds the figure.
class PlotElement extends HTMLElement {
  static observedAttributes = ['data-figure'];
  #canvas = this.attachShadow({ mode: 'open' }).appendChild(document.createElement('div'));
  #resizes = new ResizeObserver(() => this.#draw());
  #drawn = '';

  connectedCallback() {
    this.#resizes.observe(this);
  }

  disconnectedCallback() {
    this.#resizes.disconnect();
    window.Plotly?.purge(this.#canvas);
    this.#drawn = '';
  }

  attributeChangedCallback() {
    this.#draw();
  }

  async #draw() {
    if (!this.checkVisibility()) return;
    try {
      await loadPlotly();
    } catch {
      return;
    }
    // Plotly misplaces clicks under CSS zoom, which Present uses. So the zoom is undone, and the figure enlarged.
    const zoom = this.currentCSSZoom ?? 1;
    this.#canvas.style.zoom = 1 / zoom;
    const width = Math.floor(this.clientWidth * zoom);
    const wanted = `${width} ${this.dataset.figure}`;
    if (!width || wanted === this.#drawn) return;
    this.#drawn = wanted;
    const { data, layout } = JSON.parse(this.dataset.figure);
    if (layout.xaxis2 && width < STACK_BELOW_PX) stackMaps(layout);
    layout.font.color = getComputedStyle(this).color;
    layout.font.size *= zoom;
    layout.height *= zoom;
    // A figure keeps the user's zoom for as long as its revision is the same.
    Object.assign(layout, { width, uirevision: this.dataset.revision });
    await Plotly.react(this.#canvas, data, layout, { displayModeBar: false });
    this.shadowRoot.adoptedStyleSheets = [plotlyStyles()];
    this.#canvas.removeAllListeners?.('plotly_click');
    this.#canvas.on?.('plotly_click', ({ points }) => this.#pick(points[0].customdata));
  }

  #pick(value) {
    if (value === undefined || !this.dataset.pick) return;
    const { event, field, payload } = JSON.parse(this.dataset.pick);
    send(event, { ...payload, [field]: value });
  }

  async asSvg() {
    await loadPlotly();
    const { data, layout } = JSON.parse(this.dataset.figure);
    const size = { width: layout.xaxis2 ? 1100 : 720, height: layout.height };
    const figure = { data, layout: { ...layout, paper_bgcolor: 'white' } };
    return Plotly.toImage(figure, { format: 'svg', imageDataOnly: true, ...size });
  }
}
if (!customElements.get('fewshot-plot')) customElements.define('fewshot-plot', PlotElement);

// A copy of a picture that carries its own styles, and so looks the same outside the page.
function standaloneSvg(picture) {
  const copy = picture.cloneNode(true);
  const copies = [copy, ...copy.querySelectorAll('*')];
  [picture, ...picture.querySelectorAll('*')].forEach((element, index) => {
    const style = getComputedStyle(element);
    for (const name of style) {
      if (!name.startsWith('--') && !name.startsWith('animation')) copies[index].style.setProperty(name, style.getPropertyValue(name));
    }
  });
  copy.style.margin = '0';
  const [width, height] = [Math.ceil(picture.clientWidth) + 24, Math.ceil(picture.clientHeight) + 24];
  const background = document.body.classList.contains('dark') ? '#0f172a' : 'white';
  const frame = `x="12" y="12" width="${width - 12}" height="${height - 12}"`;
  const drawing = new XMLSerializer().serializeToString(copy);
  const inside = picture instanceof SVGElement ? `<svg ${frame}>${drawing}</svg>` : `<foreignObject ${frame}>${drawing}</foreignObject>`;
  const ground = `<rect width="100%" height="100%" fill="${background}"/>`;
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}">${ground}${inside}</svg>`;
}

async function asPng(svg) {
  const image = Object.assign(new Image(), { src: `data:image/svg+xml,${encodeURIComponent(svg)}` });
  await image.decode();
  const canvas = Object.assign(document.createElement('canvas'), { width: 2 * image.width, height: 2 * image.height });
  canvas.getContext('2d').drawImage(image, 0, 0, canvas.width, canvas.height);
  return new Promise((resolve) => canvas.toBlob(resolve));
}

document.addEventListener('click', async ({ target }) => {
  const format = target.dataset?.image;
  if (!format) return;
  const chart = target.closest('[data-chart]');
  const picture = chart.firstElementChild;
  const svg = picture.asSvg ? await picture.asSvg() : standaloneSvg(picture);
  const content = format === 'png' ? await asPng(svg) : new Blob([svg], { type: 'image/svg+xml' });
  saveFile(`${chart.dataset.chart}.${format}`, content);
});
