"""The measurements of `python -m benchmarks.timing.features`.

workbench.py makes the inputs and keeps the clock. Each other file uses the features in one way: commands.py
through the command line, library.py in Python, endpoint.py over HTTP and page.py in Chromium. There, a
function named after a feature takes a `Workbench` and a size, and does the timed work in `bench.clock()`.
"""
