"""The page, built on Gradio. It has no model code and no SQL.

`console.py` is the `fewshot` command, `server.py` starts the server, and `page.py` builds the page from
`masthead.py`, `query_bar.py` and the tabs in `tabs/`. They all stand on `framework/`, so read that next.
`charts/` draws figures, `static/` holds the scripts and styles, `api.py` adds the prediction endpoint, and
`zerogpu.py` borrows a Space's GPU.
"""
