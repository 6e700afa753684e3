"""Waves, whose frequencies must be scanned: a fit finds one only from within its own peak."""

import math
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from skevo.expression.normal_form import Sum, Term, add, call, multiply, number, scaled, variable
from skevo.expression.numbers import HALF, ONE
from skevo.expression.operators import Operator, fcos, fsin
from skevo.fitting.periodogram import periodogram
from skevo.kernels.instructions import Floats
from skevo.kernels.program import factorize
from skevo.search import work
from skevo.search.library.term_sets import TermSet
from skevo.search.mutation.context import MutationContext
from skevo.search.options import coin

WAVE_ROWS = 3000  # rows times the arguments scanned at once, to stay within the cache
MOST_FREQUENCIES = 80  # at one or two radians a step over the range: about 20 cycles

# Given a signal on the rows, the angle of the cosine that is most like it, if any stands out.
Scan = Callable[[MutationContext, Floats], Sum | None]


def add_wave(context: MutationContext) -> Iterator[Sum]:
    """s -> s + c*t*cos(k*u + phase), for one of many arguments u, such as a product or a radius."""
    return _with_wave(context, _scan_arguments)


def add_plane_wave(context: MutationContext) -> Iterator[Sum]:
    """s -> s + c*t*cos(j*u + k*v + phase), where u and v are columns or their squares."""
    return _with_wave(context, _scan_plane)


def add_fast_wave(context: MutationContext) -> Iterator[Sum]:
    """s -> s + c*t*cos(k*x + phase), at any frequency that the rows resolve."""
    return _with_wave(context, _scan_column)


def _with_wave(context: MutationContext, scan: Scan) -> Iterator[Sum]:
    wave = next((each for each in (fsin, fcos) if each in context.space.operators), None)
    if wave is None:
        return
    near = context.linearization
    site = len(near.sites) - 1 if coin(context.rng) else context.draw_site()
    gain, place = near.sensitivity(site), near.sites[site]
    is_modulated = coin(context.rng)
    is_whole = is_modulated and coin(context.rng)  # The wave is a factor of all that s should be.
    whole = gain * near.sum_values(site) + near.residuals
    wanted = whole if is_whole else near.jacobian.unexplained
    angle = scan(context, _dips(context, gain * wanted) if is_modulated else gain * wanted)
    if angle is None:
        return
    if is_modulated:  # log|cos(u)| goes as cos(2*u).
        angle = scaled(angle, HALF)
    factor = _cosine(angle, wave)
    envelopes = [number(ONE)]
    if is_modulated:
        carrier = gain * context.objective.evaluate(factor)
        envelopes += [found.formula for found in context.ask(context.terms, carrier)]
        if beat := scan(context, carrier * wanted):
            envelopes.append(_cosine(beat, wave))
    kept = () if is_whole else place.sum.terms
    for envelope in envelopes:
        yield place.with_sum(add([*kept, multiply(0.0, [(factor, ONE), (envelope, ONE)])]))


def _cosine(angle: Sum, wave: Operator) -> Sum:
    return call(wave, [add([*angle.terms, Term(math.pi / 2 * (wave is fsin), ())])])


def _dips(context: MutationContext, pull: Floats) -> Floats:
    """The logarithm of the magnitude, less its trend: a wave's zeros show under any envelope."""
    columns = context.objective.X[:, context.inputs].T
    centred = columns - columns.mean(axis=1, keepdims=True)
    trends = np.vstack([np.ones(len(pull)), centred, centred**2, np.log(np.abs(columns))])
    context.objective.counter.work += work.PER_CALL + work.PER_NUMPY_VALUE * trends.size
    return factorize(_finite(trends), _finite(np.log(np.abs(pull)))).unexplained


def _scan_arguments(context: MutationContext, signal: Floats) -> Sum | None:
    arguments = _drawn(context, context.arguments, max(1, WAVE_ROWS // len(signal)))
    steps, harmonics = _harmonics(context, arguments, min(MOST_FREQUENCIES, len(signal)))
    sums = harmonics[1:].reshape(-1, len(signal)) @ _unit(signal)
    multiple, which = divmod(best := int(np.argmax(np.abs(sums))), len(arguments))
    parts = [((multiple + 1) * steps[which], arguments.build(which))]
    return _angle(parts, sums[best], sums.size, signal)


def _scan_plane(context: MutationContext, signal: Floats) -> Sum | None:
    axes = _drawn(context, context.axes, 2)
    if len(axes) < 2:
        return None
    steps, harmonics = _harmonics(context, axes, min(MOST_FREQUENCIES // 2, len(signal)))
    along, across = harmonics[:, 0] * _unit(signal), harmonics[1:, 1]
    sums = along[1:] @ np.vstack([across, across.conj()]).T
    context.objective.counter.work += 4 * work.PER_MATRIX_PRODUCT * sums.size * len(signal)
    j, column = divmod(best := int(np.argmax(np.abs(sums))), 2 * len(across))
    is_backwards, k = divmod(column, len(across))
    frequencies = (j + 1) * steps[0], (-1) ** is_backwards * (k + 1) * steps[1]
    parts = [(frequency, axes.build(i)) for i, frequency in enumerate(frequencies)]
    return _angle(parts, sums.flat[best], sums.size, signal)


def _scan_column(context: MutationContext, signal: Floats) -> Sum | None:
    if 2 * len(signal) <= MOST_FREQUENCIES:  # So few rows resolve no more than other scans cover.
        return None
    column = context.rng.choice(context.inputs)
    times = context.objective.X[:, column]
    frequencies, powers = periodogram(times, signal, np.ones(len(signal)))
    context.objective.counter.work += 4 * work.PER_CALL + 6 * work.PER_NUMPY_VALUE * len(powers)
    if len(powers) < 2:
        return None
    frequency = frequencies[1 + np.argmax(powers[1:])]
    total = np.exp(1j * frequency * times) @ _unit(signal)
    return _angle([(frequency, variable(column))], total, len(powers), signal)


def _drawn(context: MutationContext, terms: TermSet, count: int) -> TermSet:
    return terms[np.array(context.rng.sample(range(len(terms)), min(count, len(terms))), np.intp)]


def _harmonics(
    context: MutationContext, arguments: TermSet, count: int
) -> tuple[Floats, NDArray[np.complex64]]:
    """Each argument's step in frequency, and exp(i*m*step*argument) for m from 0 to `count`."""
    steps = context.rng.uniform(1, 2) / np.ptp(arguments.values, axis=1)
    harmonics = np.empty((count + 1, *arguments.values.shape), np.complex64)
    harmonics[0], harmonics[1] = 1, _finite(np.exp(1j * steps[:, None] * arguments.values))
    known = 1
    while known < count:
        more = min(known, count - known)
        np.multiply(harmonics[1 : more + 1], harmonics[known], harmonics[known + 1 :][:more])
        known += more
    context.objective.counter.work += 3 * work.PER_CALL + 2 * work.PER_KERNEL_VALUE * harmonics.size
    return steps, harmonics


def _angle(
    parts: list[tuple[float, Sum]], total: complex, n_trials: int, signal: Floats
) -> Sum | None:
    """None unless the peak is higher than the highest that the rows' scatter alone would give."""
    if not abs(total) ** 2 > min(math.log(n_trials), len(signal) / 4):
        return None
    terms = [multiply(float(frequency), [(argument, ONE)]) for frequency, argument in parts]
    return add([*terms, Term(-float(np.angle(total)), ())])


def _unit(signal: Floats) -> NDArray[np.float32]:
    signal = signal / np.abs(signal).max()
    return (signal / np.linalg.norm(signal)).astype(np.float32)


def _finite(values: NDArray) -> NDArray:
    return np.where(np.isfinite(values), values, 0)
