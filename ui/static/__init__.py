"""The page's scripts and styles.

The scripts share one scope, and page.js starts them. live.js talks to the server, morph.js redraws, outbox.js
keeps commands until they are saved, and cells.js keeps what is typed in boxes. label.js takes Label's keys,
tables.js and charts.js download what is on show, and idle.js keeps an idle page from drawing.
"""

from pathlib import Path


def static_text(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def page_styles() -> str:
    """Return page.css, then each tab's own styles. whole.css goes into the document's head instead."""
    own = sorted({path.name for path in Path(__file__).parent.glob("*.css")} - {"page.css", "whole.css"})
    return "\n".join(map(static_text, ["page.css", *own]))
