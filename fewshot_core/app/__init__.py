"""What a running app does, for the page, the command line and Python alike.

- Read first: bringing.py adds a file to an experiment, from_files.py builds one, and prompting.py edits its
  prompt. comparison.py runs a comparison, comparing.py offers it to Python, and recommendation.py picks one.
- A server: lab.py holds what visitors share, jobs.py queues work, policy.py limits visitors, and zerogpu.py
  borrows a GPU. starters.py and starter_fits.py give the starter tasks, and endpoint.py answers programs.
- An open page: session/ keeps it up to date, and analyses/ runs what it asks for.
- Putting a classifier to use: use/.
"""
