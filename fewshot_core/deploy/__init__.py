"""A classifier in use: when it sends a text to a person for review, and running, shipping and serving it.

Read in this order:

- `classifier`: one frozen value, a model (`answerer`) with its review `rule`, which answers with `decisions`.
  `hand_over` is its public handle, `building` makes it, and `contents` says what its folder holds.
- `off_topic`: the check for texts that are unlike the examples. `older_check` is that of formats 1 to 3.
- `measuring` turns a score into `held_out` `answers`. From those, `bound` finds the review threshold,
  `promise` states the error-rate guarantee, and `trade_off` gives the curve of both.
- `drift`: whether new texts are still like the test rows. `evaluating`: scoring on a labelled file.
- `file_labelling`, `resuming` and `coding/`: labelling a user's file. `shares/`: each class's share of it.
- `student/`: distilling. `http/` and `hub/`: serving and publishing.
"""
