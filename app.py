"""Starts Fewshot Lab. This is the entry point of a Hugging Face Space."""

from fewshot_core.cli import run
from ui.server import launch

if __name__ == "__main__":
    run(launch)
