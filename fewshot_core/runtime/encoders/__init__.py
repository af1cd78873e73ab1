"""The forward passes that read prompts: the packed one, its 8-bit layers, and transformers' own."""
