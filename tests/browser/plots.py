"""Reads and points at the page's Plotly figures."""


def traces(page, region):
    return page.locator(f"#{region} .js-plotly-plot").evaluate(
        "plot => plot.data.map(({mode, x, y, xaxis, customdata, marker}) =>"
        " ({mode, x, y, xaxis, customdata, symbol: marker?.symbol}))"
    )


def point_at(page, region, value):
    """Move the mouse onto the first point whose customdata is `value`, and return where that is."""
    plot = page.locator(f"#{region} .js-plotly-plot")
    plot.scroll_into_view_if_needed()
    x, y = plot.evaluate(
        """(plot, value) => {
            const trace = plot.data.find((t) => t.customdata?.includes(value));
            const at = trace.customdata.indexOf(value), box = plot.getBoundingClientRect();
            const {xaxis, yaxis} = plot._fullLayout;
            return [box.left + xaxis._offset + xaxis.d2p(trace.x[at]),
                    box.top + yaxis._offset + yaxis.d2p(trace.y[at])];
        }""",
        value,
    )
    page.mouse.move(x, y, steps=3)
    return x, y
