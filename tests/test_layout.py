"""What import-linter cannot see."""

import ast
from collections import Counter, defaultdict
from pathlib import Path

ROOT = Path(__file__).parents[1]
OF_PYTHON = {"_replace", "_asdict", "_exit"}
OF_TORCH = {"_reorder_linear_weight", "_linear_pointwise", "_addmm_activation", "_flash_attention_forward"}
OF_LIBRARIES = {"_data", *OF_PYTHON, *OF_TORCH}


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


def test_every_folder_is_small_and_every_package_says_what_belongs_in_it():
    sources = [p for top in ("fewshot_core", "ui", "benchmarks", "tests") for p in (ROOT / top).rglob("*.py")]
    sizes = Counter(path.parent for path in sources)
    assert [folder for folder, size in sizes.items() if size > 20] == []
    packages = [p for p in sources if p.name == "__init__.py" and "tests" not in p.relative_to(ROOT).parts]
    assert [p for p in packages if not ast.get_docstring(ast.parse(p.read_text(encoding="utf-8")))] == []
