"""Starts Fewshot Lab. This is the entry point of a Hugging Face Space."""

from fewshot_core.cli import run
from ui.console import serve

if __name__ == "__main__":
    run(serve)
