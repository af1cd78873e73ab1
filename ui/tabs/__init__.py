"""The page's tabs, a file or a folder each. `build` makes a tab's components and returns its panels.

In the order of the job they are `texts`, `label`, `compare`, `why`, `neighbours` and `use`. `prompt`,
`research` and `sessions` are tools beside those, and `advice.py` has panels that several tabs show.
"""
