"""What every tab builds on.

Read `wiring.py` first: it connects a tab's panels to events and commands. `html.py` builds their HTML,
and `visits.py` holds what the server remembers of each browser tab. `live.py` is the route by which the page
sends events and fetches changed HTML, `outbox.py` applies each command once and in order, `arrival.py` finds
a page's visit when it loads or reconnects, and `downloads.py` hands files to the browser. `importing.py`
shortens Gradio's import.
"""
