// Downloads a table as it is shown.
const LATEX = { '\\': '\\textbackslash{}', '~': '\\textasciitilde{}', '^': '\\textasciicircum{}', '<': '\\textless{}', '>': '\\textgreater{}' };
// A leading apostrophe is how spreadsheets mark a cell as text.
const inert = (cell) => (/^[=+\-@]/.test(cell) && !/^[-+]?\d+([.,]\d+)?%?$/.test(cell) ? `'${cell}` : cell);
const TABLE_FORMATS = {
  csv: (rows) => '\ufeff' + rows.map((row) => row.map((cell) => `"${inert(cell).replaceAll('"', '""')}"`).join(',')).join('\r\n'),
  md: ([head, ...body]) => {
    const line = (row) => `| ${row.map((cell) => cell.replace(/[\\|<>*_`[\]&$]/g, '\\$&')).join(' | ')} |`;
    return [line(head), '|---'.repeat(head.length) + '|', ...body.map(line)].join('\n');
  },
  tex: ([head, ...body]) => {
    const line = (row) => '{}' + row.map((cell) => cell.replace(/[\\~^<>&%$#_{}]/g, (c) => LATEX[c] ?? `\\${c}`)).join(' & ') + ' \\\\';
    return [`\\begin{tabular}{${'l'.repeat(head.length)}}`, line(head), '\\hline', ...body.map(line), '\\end{tabular}'].join('\n');
  },
};

// A button that does something is no part of the table. One that is a link shows a text or a count.
function textOf(cell) {
  const controls = [...cell.querySelectorAll('button:not(.link)')];
  for (const control of controls) control.style.setProperty('display', 'none', 'important');
  const text = cell.innerText.replace(/\s+/g, ' ').trim();
  for (const control of controls) control.style.removeProperty('display');
  return text;
}

document.addEventListener('click', ({ target }) => {
  const format = target.dataset?.format;
  if (!format) return;
  const table = target.parentElement.previousElementSibling.querySelector('table');
  const rows = [...table.rows].map((row) => [...row.cells].map(textOf));
  saveFile(`${table.closest('[data-region]').dataset.region}.${format}`, new Blob([TABLE_FORMATS[format](rows) + '\n']));
});
