"""Digests that name stored results. Changing how they are made needs a migration."""

import hashlib
import json
from typing import Any

KEY_LENGTH = 32


def digest(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:KEY_LENGTH]
