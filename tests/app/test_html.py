"""A plain string is text wherever it goes in the page."""

import re
from pathlib import Path

import pytest

from ui.framework import html

TEXT = '<img src=x> "&" {0}'


@pytest.mark.parametrize(
    "drawn",
    [
        html.fill("<p title='{}'>{}</p>", TEXT, TEXT),
        html.join([TEXT, html.Markup("<br>")], TEXT),
        TEXT + html.hint(TEXT),
        html.button(TEXT, "edit", confirm=TEXT, title=TEXT, value=TEXT),
        html.choice(TEXT, {TEXT: TEXT}, TEXT, "edit"),
        html.cell(TEXT, TEXT, is_long=True, op=TEXT),
        html.fold(TEXT, TEXT),
        html.label_tag(TEXT, {}, TEXT),
        html.table([TEXT], [[TEXT]], "stacks", ids=[TEXT]),
    ],
)
def test_a_plain_string_is_escaped_once(drawn):
    assert "<img" not in drawn and '"&"' not in drawn
    assert "&lt;img" in drawn and "&amp;lt;" not in drawn


def test_no_part_of_the_page_escapes_by_hand():
    sources = Path(html.__file__).parents[1].rglob("*.py")
    by_hand = [path.name for path in sources if re.search(r"\bescape\(", path.read_text(encoding="utf-8"))]
    assert by_hand == ["html.py"]
