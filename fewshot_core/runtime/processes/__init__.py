"""Runs work in another process: apart.py starts it, and relay.py carries progress and results back."""
