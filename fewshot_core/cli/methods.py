"""fewshot methods"""

from .shared.options import AsJson
from .shared.output import print_json, print_table


def methods(as_json: AsJson = False) -> None:
    """List the methods, with those that other packages add."""
    from ..methods import capabilities, registry

    listed = [
        {
            "name": name,
            "title": kind.description.title,
            "summary": kind.description.summary,
            "capabilities": [
                word for word, able in capabilities.CAPABILITIES.items() if issubclass(kind, able)
            ],
            "settings": {s.name: s.allowed for s in kind.description.settings},
        }
        for name, kind in registry.methods().items()
    ]
    if as_json:
        print_json({"methods": listed})
    else:
        rows = [(item["name"], item["summary"], ", ".join(item["capabilities"])) for item in listed]
        print_table(["method", "what it does", "capabilities"], rows)
