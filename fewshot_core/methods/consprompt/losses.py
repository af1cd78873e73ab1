"""Equations 7 to 9 of the ConsPrompt paper. N counts the examples of a batch."""

import torch
from torch import Tensor
from torch.nn import functional

from .sampling import Samples


def info_nce(anchors: Tensor, positives: Tensor, candidates: Tensor, negatives: Tensor, tau: float) -> Tensor:
    """Equation 7, with the positive in the denominator as in SimCLR.

    (A, hidden), (A, hidden), (N, hidden), (A, N) True at each anchor's negatives -> (A,)
    """
    anchors, positives, candidates = (
        functional.normalize(x, dim=-1) for x in (anchors, positives, candidates)
    )
    attraction = (anchors * positives).sum(dim=-1, keepdim=True) / tau
    repulsion = (anchors @ candidates.T / tau).masked_fill(~negatives, -torch.inf)
    return -torch.log_softmax(torch.cat([attraction, repulsion], dim=1), dim=1)[:, 0]


def contrastive_loss(anchors: Tensor, candidates: Tensor, samples: Samples, tau: float) -> Tensor:
    """Equation 8: S(i, j) + S(j, i), averaged over the anchors that have a positive and a negative.

    Both are (N, hidden) mask vectors of the same examples: under one template at the batch level, and
    under two at the prompt level. Reversed, the positive is the anchor and brings its own negatives.
    """
    positives = torch.as_tensor(samples.positives, device=anchors.device)
    negatives = torch.as_tensor(samples.negatives, device=anchors.device)
    i = torch.nonzero((positives >= 0) & negatives.any(dim=1))[:, 0]
    if len(i) == 0:
        return anchors.new_zeros(())
    j = positives[i]
    own_negatives = negatives[j] & (torch.arange(len(anchors), device=i.device) != i[:, None])
    forward = info_nce(anchors[i], candidates[j], candidates, negatives[i], tau)
    backward = info_nce(candidates[j], anchors[i], anchors, own_negatives, tau)
    return (forward + backward).mean()


def joint_loss(
    cross_entropy: Tensor, batch_level: Tensor, prompt_level: Tensor, t: float, a: float
) -> Tensor:
    """Equation 9."""
    return cross_entropy + t * batch_level + a * prompt_level
