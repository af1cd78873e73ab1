"""What import-linter cannot see."""

import ast
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).parents[1]
OF_LIBRARIES = {"_data", "_reorder_linear_weight", "_linear_pointwise", "_replace", "_asdict"}


def test_no_file_uses_the_underscore_members_of_another_package():
    defined, used = defaultdict(set), set()
    for path in (
        p for top in ("fewshot_core", "ui", "benchmarks", "examples") for p in (ROOT / top).rglob("*.py")
    ):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
                defined[path.parent].add(node.name)
            elif isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Store):
                defined[path.parent].add(getattr(node, "id", None) or node.attr)
            elif isinstance(node, ast.Attribute) and getattr(node.value, "id", "") != "layouts":  # UMAP's
                used.add((path, node.attr))
            elif isinstance(node, ast.ImportFrom):
                used |= {(path, alias.name) for alias in node.names}
    private = {(path, name) for path, name in used if name.startswith("_") and not name.startswith("__")}
    assert len(private) > 100
    assert {(p.name, name) for p, name in private if name not in defined[p.parent] | OF_LIBRARIES} == set()
