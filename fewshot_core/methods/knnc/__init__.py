"""Nearest neighbour calibration (Nie, Chen, Zhang and Cheng)."""
