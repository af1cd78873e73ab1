"""Copies between the host and a device that do not make either wait for the other."""

import numpy as np
import torch
from torch import Tensor


def to_device(values: np.ndarray | Tensor, device: torch.device | str) -> Tensor:
    """Send an array to the device. An ordinary copy would first wait for all of a CUDA card's queued work."""
    tensor = torch.as_tensor(values)
    if torch.device(device).type == "cuda":
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


class PendingCopy:
    """A tensor on its way to the host. More work can be queued on the device before it is read."""

    def __init__(self, tensor: Tensor) -> None:
        self._arrived = None
        if tensor.is_cuda:
            self._tensor = tensor.to("cpu", non_blocking=True)
            self._arrived = torch.cuda.Event()
            self._arrived.record()
        else:
            self._tensor = tensor

    def wait(self) -> np.ndarray:
        """Return the values, once the work that was queued before the copy has ended."""
        if self._arrived is not None:
            self._arrived.synchronize()
        return self._tensor.cpu().numpy()
