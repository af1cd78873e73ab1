"""The UMAP process: it reads a JSON line and a float32 matrix, and writes a JSON line, until input ends."""

import json
import os
import sys
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np


@cache
def _umap() -> Any:
    """Import UMAP as plain Python, and compile only its layout's inner loop.

    An ordinary import compiles for minutes, nearly all of it kernels that small maps never call.
    """
    os.environ["NUMBA_DISABLE_JIT"] = "1"
    import numba
    from umap import UMAP, layouts

    vars(numba.config)["DISABLE_JIT"] = False
    layouts.clip = numba.njit(layouts.clip)
    layouts.rdist = numba.njit(layouts.rdist)
    layouts.tau_rand_int = numba.njit("i4(i8[:])")(layouts.tau_rand_int)
    epoch = numba.njit(layouts._optimize_layout_euclidean_single_epoch)
    layouts._nb_optimize_layout_euclidean_single_epoch = epoch
    return UMAP


def project(points: np.ndarray, seed: int) -> np.ndarray:
    from sklearn.decomposition import PCA
    from sklearn.metrics import pairwise_distances

    start = PCA(2, random_state=seed).fit_transform(points)
    reducer = _umap()(
        n_neighbors=min(15, len(points) - 1),
        min_dist=0.5,
        metric="precomputed",
        init=start + np.random.default_rng(seed).normal(0, 1e-4, start.shape),  # copies must not coincide
        random_state=seed,
        compatibility_layout=True,
    )
    positions = reducer.fit_transform(pairwise_distances(points))
    if not np.isfinite(positions).all():
        raise ValueError("some points were left unconnected")
    return positions


def main() -> None:
    if hasattr(os, "nice"):
        os.nice(10)
    with suppress(Exception):  # a request will meet the same error, and report it
        project(np.random.default_rng(0).random((8, 4), np.float32), 0)  # compiles
    while line := sys.stdin.buffer.readline():
        request = json.loads(line)
        rows, width = request["shape"]
        points = np.frombuffer(sys.stdin.buffer.read(4 * rows * width), np.float32).reshape(rows, width)
        try:
            reply = {"positions": project(points.copy(), request["seed"]).tolist()}
        except Exception as error:
            reply = {"error": f"{type(error).__name__}: {error}"[:200]}
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    main()
