"""Tours, assignments and flow shops, beside `simanneal` with its automatic schedule."""

import itertools
import json
import random

import numpy as np
from numba import njit
from scipy.optimize import linear_sum_assignment

import skevo

EVALUATIONS = 50_000
REFERENCE_EVALUATIONS = 1_000_000
MACHINES = 10
METHODS = ("skevo", "skevo_user_move", "simanneal", "reference")


def tour(distances):
    @njit
    def length(order):
        total = 0.0
        for place in range(len(order)):
            total += distances[order[place - 1], order[place]]
        return total

    return length


def distances_between(points):
    return np.linalg.norm(points[:, None] - points, axis=2)


def random_tour(n, rng):
    return tour(distances_between(rng.random((n, 2))))


def linear_assignment(n, rng):
    costs, places = rng.random((n, n)), np.arange(n)

    def total(order):
        return float(costs[places, order].sum())

    total.optimum = total(linear_sum_assignment(costs)[1])
    return total


def quadratic_assignment(n, rng):
    distances = distances_between(rng.random((n, 2)))
    flows = rng.integers(1, 10, (n, n)) * (rng.random((n, n)) < 0.3)
    links = np.argwhere(flows)

    @njit
    def traffic(order):
        total = 0.0
        for link in range(len(links)):
            i, j = links[link, 0], links[link, 1]
            total += flows[i, j] * distances[order[i], order[j]]
        return total

    return traffic


def flow_shop(n, rng):
    times = rng.integers(1, 100, (n, MACHINES))

    @njit
    def makespan(order):
        done = np.zeros(MACHINES + 1)
        for job in order:
            for machine in range(MACHINES):
                done[machine + 1] = max(done[machine + 1], done[machine]) + times[job, machine]
        return done[-1]

    return makespan


@njit
def reverse(order, i, j):
    for offset in range((abs(i - j) + 1) // 2):
        swap(order, min(i, j) + offset, max(i, j) - offset)


@njit
def swap(order, i, j):
    order[i], order[j] = order[j], order[i]


@njit
def insert(order, i, j):
    step = 1 if i < j else -1
    for place in range(i, j, step):
        swap(order, place, place + step)


# Each kind of problem, with the move that the literature uses for it.
KINDS = {
    "tour": (random_tour, reverse),
    "linear assignment": (linear_assignment, swap),
    "quadratic assignment": (quadratic_assignment, swap),
    "flow shop": (flow_shop, insert),
}


def ordering_problems(options):
    kinds = [("berlin52", 52)] if options.data else []
    kinds += itertools.product(KINDS, (30, 60, 100))
    for (kind, n), instance in itertools.product(kinds, options.instances):
        yield {"kind": kind, "n": n, "instance": instance}


def make_problem(options, kind, n, instance):
    if kind != "berlin52":
        make, move = KINDS[kind]
        return make(n, np.random.default_rng([n, instance])), move
    berlin = json.loads((options.data / "optimisation.json").read_text())["berlin52"]
    cost = tour(np.rint(distances_between(np.array(berlin["cities"]))))
    cost.optimum = berlin["optimum"]
    return cost, reverse


def run_simanneal(cost, move, start, seed):
    """The evaluations that find its schedule are not counted."""
    import simanneal

    class Problem(simanneal.Annealer):
        updates, copy_strategy = 0, "method"

        def move(self):
            move(self.state, *random.sample(range(len(start)), 2))

        def energy(self):
            return cost(self.state)

        def update(self, *progress):
            pass

    random.seed(seed)
    schedule = Problem(start).auto(minutes=1)
    problem = Problem(start)
    problem.set_schedule(schedule | {"steps": EVALUATIONS, "updates": 0})
    return problem.anneal()[1]


@njit
def long_anneal(cost, move, order, rng):
    """Stands in for an unknown optimum. The share accepted uphill falls from 5% to 0.03%."""
    best = energy = cost(order)
    temperature = energy / 1e4
    for step in range(REFERENCE_EVALUATIONS):
        trial = order.copy()
        move(trial, int(rng.random() * len(order)), int(rng.random() * len(order)))
        rise = cost(trial) - energy
        temperature *= np.exp(0.003 * 0.05 * 0.006 ** (step / REFERENCE_EVALUATIONS))
        if rise <= rng.exponential(temperature):
            order, energy = trial, energy + rise
            best = min(best, energy)
            temperature *= np.exp(-0.003 * (rise > 1e-9))
    return best


def run_ordering(method, options, kind, n, instance):
    cost, move = make_problem(options, kind, n, instance)
    start = np.random.default_rng(instance).permutation(n)
    if method == "simanneal":
        return {"value": run_simanneal(cost, move, start, instance)}
    if method == "reference":
        return {
            "value": getattr(cost, "optimum", None)
            or long_anneal(cost, move, start, np.random.default_rng(instance))
        }

    def user_move(order, rng):
        i, offset = divmod(int(rng.integers(n * (n - 1))), n - 1)
        move(order, i, (i + 1 + offset) % n)
        return order

    annealer = skevo.AnnealingMinimizer(
        neighbors=user_move if method == "skevo_user_move" else "permutation",
        maxfun=EVALUATIONS,
        random_state=instance,
    )
    return {"value": annealer.minimize(cost, start).fun}


def summarise_orderings(rows):
    """The mean excess, in percent, over the least value that any method found."""
    least = rows.groupby(["kind", "n", "instance"]).value.transform("min")
    rows = rows.assign(excess=100 * (rows.value / least - 1))
    return rows.pivot_table("excess", ["kind", "n"], "method").round(2).to_string()
