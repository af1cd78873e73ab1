"""Groups of similar texts that a user can name: among all unlabelled texts, and those that fit no class."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import log

import numpy as np

from ..core.deciding import as_marks
from ..core.rows import Example
from .choosing import clusters, main_directions

_GROUPS = 8
_SHOWN = 3  # typical texts of a group
_WORDS = 5
_FEWEST_MEMBERS = 5
_FAR_SHARE = 0.3
_FAR_GROUPS = 10
# A missed group's texts are at least this like one another, in cosine, and so many times more than any class.
_ALIKE = 0.3
_TIMES = 2
# Two missed groups are about the same thing if their centres have this cosine. Chosen on training rows.
_SAME_SUBJECT = 0.3


@dataclass(frozen=True)
class Group:
    share: float  # of the texts that were read
    typical: tuple[Example, ...]
    words: tuple[str, ...]  # that are commoner in it than elsewhere, the most telling first


def groups(examples: Sequence[Example], vectors: np.ndarray, seed: int = 0) -> list[Group]:
    """Cluster the texts into a few groups, largest first."""
    count = min(_GROUPS, len(examples) // (2 * _SHOWN))
    return _described(examples, _members(vectors, count, seed)) if count > 1 else []


def missed(
    examples: Sequence[Example],
    vectors: np.ndarray,
    known: np.ndarray,
    known_labels: Sequence[Sequence[str]],
    seed: int = 0,
) -> list[Group]:
    """Find groups that no class is like, clearest first. `known` holds vectors of examples and descriptions.

    They are sought among the texts that are furthest from every class, and those answered "none of these".
    """
    classes = sorted({label for labels in known_labels for label in labels})
    if len(classes) < 2 or len(examples) < 2 * _FEWEST_MEMBERS:
        return []
    centre = vectors.mean(axis=0)
    points = _unit(vectors - centre)
    marks = as_marks(known_labels, classes)
    likeness = points @ _unit(marks.T @ _unit(known - centre)).T
    nearest = likeness.max(axis=1)
    is_stray = np.array([example.labels == () for example in examples])
    far = np.flatnonzero(is_stray | (nearest <= np.quantile(nearest, _FAR_SHARE)))
    if len(far) < _FEWEST_MEMBERS:
        return []
    count = int(np.clip(len(far) // (2 * _FEWEST_MEMBERS), 1, _FAR_GROUPS))
    found = []
    for group in (far[members] for members in _members(vectors[far], count, seed)):
        if len(group) < _FEWEST_MEMBERS:
            continue
        own = points[group]
        # Each text against the centre of the others, as it would be against a class made of them.
        alike = np.mean(np.sum(own * _unit(own.sum(axis=0) - own), axis=1))
        like_a_class = likeness[group].mean(axis=0).max()
        if alike > max(_ALIKE, _TIMES * like_a_class) or is_stray[group].sum() >= _FEWEST_MEMBERS:
            found.append((alike - like_a_class, group))
    clearest_first = [group for _, group in sorted(found, key=lambda pair: -pair[0])]
    return _described(examples, _merged(clearest_first, points))


def _merged(groups: Sequence[np.ndarray], points: np.ndarray) -> list[np.ndarray]:
    """Join the groups that are about the same thing, closest pair first, in the earlier one's place.

    Clustering makes a fixed number of groups, so it cuts a large missing class into several.
    """
    groups = list(groups)
    while len(groups) > 1:
        centres = _unit(np.array([points[group].mean(axis=0) for group in groups]))
        cosines = np.triu(centres @ centres.T, k=1)
        if cosines.max() < _SAME_SUBJECT:
            break
        first, second = divmod(int(cosines.argmax()), len(groups))
        joined = np.concatenate([groups[first], groups.pop(second)])
        closeness = points[joined] @ points[joined].mean(axis=0)
        groups[first] = joined[np.argsort(-closeness, kind="stable")]
    return groups


def _members(vectors: np.ndarray, count: int, seed: int) -> list[np.ndarray]:
    """Return the positions in each cluster, from its centre outwards."""
    homes, order = clusters(main_directions(vectors, seed), count, seed)
    return [order[homes[order] == home] for home in dict.fromkeys(homes[order])]


def _described(examples: Sequence[Example], members: Sequence[np.ndarray]) -> list[Group]:
    words = [_words_in(example.row.whole_text) for example in examples] if members else []
    everywhere = Counter(word for own in words for word in own)
    described = []
    for group in members:
        here = Counter(word for index in group for word in words[index])
        lift = len(examples) / len(group)
        weights = {w: count * log(lift * count / everywhere[w]) for w, count in here.items() if count > 1}
        telling = sorted((w for w in weights if weights[w] > 0), key=lambda w: (-weights[w], w))[:_WORDS]
        typical = tuple(examples[index] for index in group[:_SHOWN])
        described.append(Group(len(group) / len(examples), typical, tuple(telling)))
    return described


def _words_in(text: str) -> set[str]:
    """Chinese and Japanese have no spaces, so each two neighbouring characters count as a word there."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    unspaced = "\u3040-\u30ff\u3400-\u9fff"
    opening = text[:2000].casefold()
    words = re.findall(rf"[^\W\d_{unspaced}]{{3,}}", opening) + re.findall(
        f"(?=([{unspaced}]{{2}}))", opening
    )
    return set(words) - ENGLISH_STOP_WORDS


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
