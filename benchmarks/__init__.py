"""Speed and memory measurements. docs/measurements/speed.md holds their results."""
