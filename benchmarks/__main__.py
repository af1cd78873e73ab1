"""List the benchmarks, or run one.

python -m benchmarks
python -m benchmarks NAME [OPTIONS]
"""

import ast
import runpy
import sys
from pathlib import Path

_FOLDER = Path(__file__).parent


def summaries() -> dict[str, str]:
    """Return the first line of each script's docstring by the script's name, without importing any."""
    found = {}
    for path in sorted(_FOLDER.rglob("[!_]*.py")):
        source = path.read_text(encoding="utf-8")
        if 'if __name__ == "__main__":' in source:
            name = ".".join(path.relative_to(_FOLDER).with_suffix("").parts)
            docstring = ast.get_docstring(ast.parse(source)) or ""
            found[name] = docstring.partition("\n")[0]
    return found


def main() -> None:
    known = summaries()
    name = sys.argv.pop(1) if len(sys.argv) > 1 else "--help"
    if name in known:
        runpy.run_module(f"benchmarks.{name}", run_name="__main__", alter_sys=True)
    elif name in ("-h", "--help"):
        print("Run one with: python -m benchmarks NAME --help\n")
        width = max(map(len, known))
        for listed, summary in known.items():
            print(f"{listed:{width}}  {summary}")
    else:
        sys.exit(f'There is no benchmark "{name}". `python -m benchmarks` lists them.')


if __name__ == "__main__":
    main()
