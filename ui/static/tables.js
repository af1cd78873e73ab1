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

document.addEventListener('click', ({ target }) => {
  const format = target.dataset?.format;
  if (!format) return;
  const table = target.parentElement.previousElementSibling.querySelector('table');
  const rows = [...table.rows].map((row) => [...row.cells].map((cell) => cell.innerText.replace(/\s+/g, ' ').trim()));
  const link = document.createElement('a');
  link.href = URL.createObjectURL(new Blob([TABLE_FORMATS[format](rows) + '\n']));
  link.download = `${table.closest('[data-region]').dataset.region}.${format}`;
  link.click();
  URL.revokeObjectURL(link.href);
});
