"""The one `spaces.GPU` function, which a ZeroGPU Space needs before its page is launched."""

from fewshot_core.app.zerogpu import Lender, fill, seconds_to_book
from fewshot_core.runtime import on_zerogpu


def zerogpu_lender() -> Lender | None:
    if not on_zerogpu():
        return None
    import spaces  # the platform installs it

    lender: Lender = spaces.GPU(duration=seconds_to_book)(fill)
    return lender
