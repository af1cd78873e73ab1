"""Keeps a GPU busy: transfers.py copies without waiting, and graphs.py replays small passes."""
