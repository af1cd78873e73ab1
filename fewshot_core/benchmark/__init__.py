"""`fewshot benchmark`: the papers' evaluation protocol, on their tasks or on a user's own.

Read protocol.py first, which plans the runs, and prompts.py, which reads the papers' templates. Then
reproduction.py carries the runs out, and results.py saves them and finds the published figures. paired.py
tests one method against another, and tables.py writes the table. hub.py fetches the tasks, and cluster.py
spreads the runs over a Ray cluster.
"""
