"""Gradio is imported without rewriting its type stubs."""

import subprocess
import sys

import pytest

PROGRAM = """
import sys

stubs = []
sys.addaudithook(lambda event, given: event == "open" and str(given[0]).endswith(".pyi") and stubs.append(1))
{}
import gradio

assert gradio.Textbox().change
print(len(stubs))
"""


@pytest.mark.slow
def test_no_stub_is_opened():
    def stubs_opened(first_line):
        return int(subprocess.check_output([sys.executable, "-c", PROGRAM.format(first_line)]))

    assert stubs_opened("") > 50, "Gradio has stopped rewriting them, so importing.py can go"
    assert stubs_opened("from ui.framework.importing import import_gradio; import_gradio()") == 0
