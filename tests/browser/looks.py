"""What can be seen to be wrong with a page without looking at it."""

from axe_playwright_python.sync_playwright import Axe

_OVERFLOWING = """() => {
    const found = new Set();
    const where = (node) => node.closest('[data-region]')?.dataset.region ?? node.closest('[id]').id;
    const shown = (selector) => [...document.querySelectorAll(selector)].filter((e) => e.checkVisibility());
    if (document.documentElement.scrollWidth > innerWidth) found.add('the page scrolls sideways');
    for (const node of shown('.fl *')) {
        const box = node.getBoundingClientRect();
        if (box.width && box.right > innerWidth + 1 && !node.closest('.scroll, pre, svg'))
            found.add(`${where(node)} runs off the screen`);
    }
    for (const table of shown('.scroll > table'))
        if (table.parentElement.scrollWidth > table.parentElement.clientWidth + 1)
            found.add(`a table in ${where(table)} is clipped`);
    for (const chart of shown('svg')) {
        const labels = [...chart.querySelectorAll('text')].filter((text) => text.textContent.trim());
        const boxes = labels.filter((text) => !/rotate\\((?!0)/.test(text.getAttribute('transform')))
            .map((text) => [text.textContent, text.getBoundingClientRect()]);
        boxes.forEach(([name, a], index) => boxes.slice(index + 1).forEach(([other, b]) => {
            const across = Math.min(a.right, b.right) - Math.max(a.left, b.left);
            const down = Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top);
            if (across > 2 && down > 4) found.add(`in ${where(chart)}, "${name}" collides with "${other}"`);
        }));
    }
    return [...found];
}"""


def layout_faults(page):
    return page.evaluate(_OVERFLOWING)


def serious_findings(page):
    violations = Axe().run(page, options={"resultTypes": ["violations"]}).response["violations"]
    return [
        f"{violation['id']}: {node['target']} {node['html'][:120]}"
        for violation in violations
        if violation["impact"] in ("serious", "critical")
        for node in violation["nodes"][:3]
    ]
