"""Runs UMAP in a process of its own, since its compiler's settings are global and it is unsafe in threads."""

import json
import os
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import numpy as np

from ..core.errors import FewshotError
from ..core.progress import checkpoint

# With fewer points UMAP has no neighbourhoods to keep.
MIN_UMAP_POINTS = 6


class UmapClient:
    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()

    def prepare(self) -> None:
        """Start the process, which needs seconds to compile, ahead of its first map, without waiting."""
        if self._lock.acquire(blocking=False):
            try:
                with suppress(OSError):
                    self._process = self._process or _start()
            finally:
                self._lock.release()

    def project(self, points: np.ndarray, seed: int) -> np.ndarray:
        """Project (points, width) to (points, 2). Raise `FewshotError` if UMAP fails."""
        with self._lock:
            checkpoint()
            if self._process is None or self._process.poll() is not None:
                self._process = _start()
            process = self._process
            assert process.stdin and process.stdout
            header = json.dumps({"shape": points.shape, "seed": seed}).encode()
            try:
                process.stdin.write(header + b"\n" + points.astype(np.float32).tobytes())
                process.stdin.flush()
                reply = json.loads(process.stdout.readline())
            except (OSError, ValueError):
                reply = {"error": "its process ended"}
        if "error" in reply:
            raise FewshotError(f"UMAP failed ({reply['error']}), so the maps show PCA.")
        return np.array(reply["positions"])

    def close(self) -> None:
        if (process := self._process) is not None:
            process.kill()
            process.wait()


def _start() -> "subprocess.Popen[bytes]":
    one_thread = dict.fromkeys(("NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    return subprocess.Popen(
        [sys.executable, "-P", str(Path(__file__).with_name("umap_worker.py"))],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env={**os.environ, **one_thread},
        creationflags=getattr(subprocess, "BELOW_NORMAL_PRIORITY_CLASS", 0),
    )
