"""The UMAP process. Reads a JSON line and a float32 matrix, writes a JSON line, and ends with its input."""

import json
import os
import sys

import numpy as np


def project(points: np.ndarray, seed: int) -> np.ndarray:
    from umap import UMAP

    reducer = UMAP(
        n_neighbors=min(15, len(points) - 1),
        min_dist=0.5,
        init="pca",
        random_state=seed,
        compatibility_layout=True,
    )
    positions = reducer.fit_transform(points)
    if not np.isfinite(positions).all():
        raise ValueError("some points were left unconnected")
    return positions


def main() -> None:
    if hasattr(os, "nice"):
        os.nice(10)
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
