"""The one `spaces.GPU` function, which a ZeroGPU Space needs before its page is launched."""

import os

from fewshot_core.workbench.borrowed_gpu import Lender, fill, seconds_to_book


def zerogpu_lender() -> Lender | None:
    if os.environ.get("SPACES_ZERO_GPU", "").lower() not in ("1", "t", "true"):
        return None
    import spaces  # the platform installs it

    lender: Lender = spaces.GPU(duration=seconds_to_book)(fill)
    return lender
