"""The interface through which one loop runs every optimisation method."""

from typing import Any, Protocol

from benchmarks.problems.base import Array


class Method(Protocol):
    def suggest_point(self) -> tuple[Any, Array]:
        """Return a trial handle for `record_result`, and the point to evaluate."""

    def record_result(self, handle: Any, outcomes: Array) -> None: ...

    def recommend_point(self) -> Array | None:
        """Return the single point that the method would deploy, if it has one."""


class AsynchronousMethod(Method, Protocol):
    def record_failure(self, handle: Any) -> None: ...

    def record_late_costs(self, handle: Any, outcomes: Array) -> None:
        """Add the costs that were NaN in the trial's result."""
