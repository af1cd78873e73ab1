"""The one `spaces.GPU` function, which a ZeroGPU Space needs before its page is launched."""

from fewshot_core.runtime import on_zerogpu
from fewshot_core.workbench.borrowed_gpu import Lender, fill, seconds_to_book


def zerogpu_lender() -> Lender | None:
    if not on_zerogpu():
        return None
    import spaces  # the platform installs it

    lender: Lender = spaces.GPU(duration=seconds_to_book)(fill)
    return lender
