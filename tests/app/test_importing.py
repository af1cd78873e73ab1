"""Gradio is imported without rewriting its type stubs."""

import subprocess
import sys
from pathlib import Path

import pytest

PROGRAM = """
import sys

stubs = []
sys.addaudithook(lambda event, given: event == "open" and stubs.append(str(given[0])))
{}
import gradio

assert gradio.Textbox().change
print(*(path for path in stubs if path.endswith(".pyi")), sep="\\n")
"""


@pytest.mark.slow
def test_no_components_stub_is_opened():
    def stubs_opened(first_line):
        listed = subprocess.check_output([sys.executable, "-c", PROGRAM.format(first_line)], text=True)
        return {Path(path).stem for path in listed.splitlines()}

    assert "textbox" in stubs_opened(""), "Gradio has stopped rewriting them, so importing.py can go"
    assert stubs_opened("from ui.framework.importing import import_gradio; import_gradio()") <= {
        "blocks_events"
    }
