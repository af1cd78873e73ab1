"""The page's scripts and styles."""

from pathlib import Path


def static_text(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def page_styles() -> str:
    """page.css, then each tab's own. whole.css is for the document's head."""
    own = sorted({path.name for path in Path(__file__).parent.glob("*.css")} - {"page.css", "whole.css"})
    return "\n".join(map(static_text, ["page.css", *own]))
