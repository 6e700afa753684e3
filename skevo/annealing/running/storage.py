"""A run as plain data, so that its pickle names no private class."""

from dataclasses import fields
from typing import Any

from scipy.optimize import Bounds, OptimizeResult

from skevo.annealing.problem.function import Function
from skevo.annealing.running.engine import Task, pose
from skevo.annealing.running.journal import Journal
from skevo.annealing.settings import Settings


def pack(task: Task, journal: Journal, result: OptimizeResult) -> dict[str, Any]:
    settings, start, function = task.settings, task.start, task.differentiable
    x0, bounds, integrality = start, None, None
    if not settings.is_discrete:
        x0, bounds, integrality = start.x0, Bounds(start.low, start.high), start.integer
    return {
        "settings": {field.name: getattr(settings, field.name) for field in fields(settings)},
        "arguments": (task.seed, x0, bounds, integrality, task.constraints),
        "gradient": None if function is None else function.gradient_source(),
        "sign": task.sign,
        "journal": (journal.values[:], journal.slopes[:], journal.seal),
        "result": result,
    }


def unpack(state: dict[str, Any]) -> tuple[Task, Journal, OptimizeResult]:
    function = None if state["gradient"] is None else Function(*state["gradient"])
    seed, x0, bounds, integrality, constraints = state["arguments"]
    settings = Settings(**state["settings"])
    task = pose(settings, seed, x0, bounds, integrality, constraints, function, state["sign"])
    journal = Journal()
    journal.values, journal.slopes, journal.seal = state["journal"]
    return task, journal, state["result"]
