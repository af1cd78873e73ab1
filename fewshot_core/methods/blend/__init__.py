"""Blend: closed-form heads on what the other methods compute, weighted by leave-one-out error."""
