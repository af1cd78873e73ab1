"""Runs independent pieces of work on Ray. A piece whose worker dies is run again on another."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from ..core.errors import FewshotError, InputError

Piece = TypeVar("Piece")
Outcome = TypeVar("Outcome")
LOCAL = "local"
_RETRIES = 3


def on_ray(address: str, work: Callable[[Piece], Outcome], pieces: Sequence[Piece]) -> Iterator[Outcome]:
    """Run `work` on each piece on the cluster at `address`, and yield the outcomes as they finish.

    Each piece takes one GPU where the cluster has any, or else one core.
    """
    ray = _connect(address)
    try:
        needs = {"num_gpus": 1} if ray.cluster_resources().get("GPU") else {"num_cpus": 1}
        # Workers stay, so that each loads the model once.
        remote = ray.remote(max_retries=_RETRIES, max_calls=0, **needs)(work)
        waiting = [remote.remote(piece) for piece in pieces]
        failure = None
        while waiting:
            (ended,), waiting = ray.wait(waiting)
            try:
                yield ray.get(ended)
            except ray.exceptions.RayError as error:  # the other pieces are still worth keeping
                failure = failure or error
        if isinstance(cause := getattr(failure, "cause", None), FewshotError):
            raise cause
        if failure:
            raise FewshotError(
                f"A Ray worker failed ({str(failure).strip().splitlines()[-1]:.200}). Check that every "
                "node has this version of Fewshot Lab and enough memory. The same command resumes."
            ) from failure
    finally:
        ray.shutdown()


def _connect(address: str) -> Any:
    if address == LOCAL:
        # Ray reads these as it is imported. The second keeps its ports on loopback.
        os.environ.update(RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")
    try:
        import ray
    except ImportError as error:
        raise InputError('--ray needs the ray package. Run pip install ".[ray]" in a clone.') from error
    quietly: dict[str, Any] = {"logging_level": "error", "log_to_driver": False}
    if address == LOCAL:
        with _without_api_server():
            ray.init(address=LOCAL, include_dashboard=False, **quietly)
        return ray
    try:
        ray.init(address=address, **quietly)
    except (ConnectionError, ValueError, RuntimeError) as error:
        raise InputError(
            f'No Ray cluster answers at "{address}" ({error!s:.120}). Give its head\'s HOST:PORT, or "local".'
        ) from error
    return ray


@contextmanager
def _without_api_server() -> Iterator[None]:
    """Keep Ray from starting its API server, which tasks do not need.

    Ray starts it even with the dashboard off, and it probes the clouds' metadata addresses even with usage
    statistics off. No option stops it.
    """
    from ray._private.node import Node

    if (start := getattr(Node, "start_api_server", None)) is None:
        raise FewshotError('This Ray cannot be kept on loopback. Run pip install ".[ray]" for one that can.')
    Node.start_api_server = lambda *_, **__: None  # type: ignore[method-assign]
    try:
        yield
    finally:
        Node.start_api_server = start  # type: ignore[method-assign]
