"""The losses of the ConsPrompt paper. N counts the examples of a batch."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ...runtime.gpu.transfers import to_device
from .sampling import Samples


def info_nce(cosines: Tensor, positives: np.ndarray, negatives: np.ndarray, tau: float) -> Tensor:
    """Return each anchor's loss (ConsPrompt equation 7), with the positive in the denominator as in SimCLR.

    `cosines` (anchors, N) are to the candidates, `positives` (anchors,) number one of those, and
    `negatives` (anchors, N) is true at each anchor's negatives. The result is (anchors,).
    """
    is_compared = negatives | (np.arange(negatives.shape[1]) == positives[:, None])
    logits = (cosines / tau).masked_fill(to_device(~is_compared, cosines.device), -torch.inf)
    return functional.cross_entropy(logits, to_device(positives, cosines.device), reduction="none")


def contrastive_loss(anchors: Tensor, candidates: Tensor, samples: Samples, tau: float) -> Tensor:
    """Return S(i, j) + S(j, i) (ConsPrompt equation 8), averaged over anchors with a positive and a negative.

    Both tensors are (N, hidden) mask vectors of the same examples: under one template at the batch level,
    and under two at the prompt level. Reversed, the positive is the anchor and brings its own negatives.
    """
    i = np.flatnonzero((samples.positives >= 0) & samples.negatives.any(axis=1))
    if len(i) == 0:
        return anchors.new_zeros(())
    j = samples.positives[i]
    cosines = functional.normalize(anchors, dim=-1) @ functional.normalize(candidates, dim=-1).T
    # Both directions are taken at once: anchor i against the candidates, and candidate j against the anchors.
    rows = to_device(np.concatenate([i, len(anchors) + j]), cosines.device)
    both_ways = torch.cat([cosines, cosines.T]).index_select(0, rows)
    negatives = samples.negatives[np.concatenate([i, j])]
    return info_nce(both_ways, np.concatenate([j, i]), negatives, tau).sum() / len(i)


def joint_loss(
    cross_entropy: Tensor, batch_level: Tensor, prompt_level: Tensor, t: float, a: float
) -> Tensor:
    """Return the loss that is minimised (ConsPrompt equation 9)."""
    return cross_entropy + t * batch_level + a * prompt_level
