"""The reader's public names, as docs/reference/inputs.md describes them."""

from .readers import *  # noqa: F403
from .readers import __all__ as __all__
