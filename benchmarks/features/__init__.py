"""The measurements of `python -m benchmarks.timing.features`.

trial.py makes the inputs and keeps the clock. Each other file uses the features in one way: commands.py
through the command line, library.py in Python, endpoint.py over HTTP and page.py in Chromium. There, a
function named after a feature takes a `Trial` and a size, and does the timed work inside `trial.clock()`.
"""
