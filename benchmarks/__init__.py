"""The scripts behind the figures in docs/measurements/. `python -m benchmarks` lists them.

accuracy/ measures how often answers are right, validity/ whether the product's statistical claims hold, and
timing/ speed and memory. support/ has their shared helpers, and results/ the committed results.
"""
