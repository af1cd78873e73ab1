"""Helpers that the benchmarks share. Read cells.py first, which has their options and results files."""
