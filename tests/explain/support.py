"""Reads what the page shows out of its HTML."""

import html
import json
import re

from ..support.app import settled


def with_reasons(workspace):
    workspace.look(at_preview=False, at_reasons=True)
    return settled(workspace)


def text_of(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", str(markup))).split())


def figures_in(markup):
    return [json.loads(html.unescape(found)) for found in re.findall(r'data-figure="([^"]*)"', str(markup))]


def table_in(markup, style):
    """The rows of text of the table with this class, the header first, or None if there is none."""
    if not (table := re.search(rf'<table class="{style}">.*?</table>', str(markup))):
        return None
    rows = re.findall(r"<tr.*?</tr>", table[0])
    return [[text_of(cell) for cell in re.findall(r"<t[dh][ >].*?</t[dh]>", row)] for row in rows]
