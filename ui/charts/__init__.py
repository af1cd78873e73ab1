"""Pictures as HTML, each a pure function of what it shows.

`images` puts a Plotly figure from `fewshot_core.plots` into the page, and lets any chart be saved. `labels`
draws labels and probabilities, `drawings` small scatter plots, and `shares` the chart of a survey's themes.
"""
