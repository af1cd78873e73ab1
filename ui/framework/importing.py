"""Imports Gradio without letting it rewrite its own type stubs, which takes a second at every start.

Gradio does that for each component class as the class is defined, and has no setting for it.
"""

import sys
from importlib import import_module
from importlib.abc import MetaPathFinder
from typing import Any

_STUB_WRITER = "gradio.component_meta"


class _SkipStubs(MetaPathFinder):
    """Finds no module. It only watches the imports, and disables the stub writer as soon as that exists."""

    def find_spec(self, *_: Any, **__: Any) -> None:
        module = sys.modules.get(_STUB_WRITER)
        if hasattr(module, "create_or_modify_pyi"):
            vars(module)["create_or_modify_pyi"] = lambda *_: None


def import_gradio() -> None:
    watcher = _SkipStubs()
    sys.meta_path.insert(0, watcher)
    try:
        import_module("gradio")
    finally:
        sys.meta_path.remove(watcher)
