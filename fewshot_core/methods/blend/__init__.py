"""Blend: closed-form heads on several sources, which learn from examples, descriptions and a pool."""
