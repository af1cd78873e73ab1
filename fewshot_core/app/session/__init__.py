"""One browser tab's live comparison, with no knowledge of the page.

Read `workspace.py` first: it takes the user's commands, which change the `State` (`state.py`), and
`autosave.py` stores the difference. `planner.py` then decides which background jobs are needed, with the help
of `method_run.py` (fit and score one method), `draft.py` (a quick stand-in fit), `head_start.py` (stored
results, while the model loads), `live_answers.py` and `query.py` (the text being typed), `reasons.py`
(explanations) and `maps.py`. `snapshot.py` turns all that into a `View` (`view.py`), which the page draws.
`label_queue.py` chooses the texts that the Label tab offers.
"""
