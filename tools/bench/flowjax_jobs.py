"""FlowJAX's side of speed.R: time one flow and print its figures as JSON.

Usage: python flowjax_jobs.py FOLDER THREADS ESTIMATOR WEIGHTS

FOLDER holds the slcp simulations that speed.R wrote. The flow has the layers of sbi's "maf" or
"nsf", and is the widest with no more than WEIGHTS weights. Compilation is not timed.
"""

import bisect
import json
import os
import statistics
import sys
import timeit
from collections.abc import Callable

# XLA sizes its thread pool by the cores that the process may use, when it is imported.
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: int(sys.argv[2])])

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
import paramax
from flowjax.bijections import RationalQuadraticSpline
from flowjax.distributions import StandardNormal, Transformed
from flowjax.flows import coupling_flow, masked_autoregressive_flow

BATCH = 200
KEY = jax.random.key(1)


def read(name: str) -> jax.Array:
    values = np.loadtxt(f"{sys.argv[1]}/{name}.csv", delimiter=",", skiprows=1, dtype=np.float32)
    return jnp.asarray((values - values.mean(0)) / values.std(0))


def new_flow(estimator: str, width: int) -> Transformed:
    shared = dict(
        base_dist=StandardNormal((5,)), cond_dim=8, flow_layers=5, nn_width=width, nn_depth=2
    )
    if estimator == "maf":
        return masked_autoregressive_flow(KEY, **shared)
    return coupling_flow(KEY, transformer=RationalQuadraticSpline(knots=10, interval=4), **shared)


def split_weights(flow: Transformed) -> tuple[Transformed, Transformed]:
    """The weights that train, and the rest."""
    return eqx.partition(
        flow, eqx.is_inexact_array, is_leaf=lambda part: isinstance(part, paramax.NonTrainable)
    )


def count_weights(flow: Transformed) -> int:
    return sum(leaf.size for leaf in jax.tree.leaves(split_weights(flow)[0]))


def seconds(work: Callable[[], object]) -> float:
    times = timeit.repeat(lambda: jax.block_until_ready(work()), number=1, repeat=10)
    return statistics.median(times[1:])


def time_epoch(flow: Transformed, theta: jax.Array, x: jax.Array) -> float:
    """A shuffle, the steps and the validation, as one compiled program."""
    weights, rest = split_weights(flow)
    optimiser = optax.adam(5e-4)
    n_train = len(theta) * 9 // 10

    def loss(weights: Transformed, rows: jax.Array) -> jax.Array:
        return -eqx.combine(weights, rest).log_prob(theta[rows], x[rows]).mean()

    def step(carried: tuple, rows: jax.Array) -> tuple[tuple, None]:
        weights, state = carried
        updates, state = optimiser.update(jax.grad(loss)(weights, rows), state)
        return (optax.apply_updates(weights, updates), state), None

    @jax.jit
    def epoch(carried: tuple, key: jax.Array) -> tuple[tuple, jax.Array]:
        batches = jax.random.permutation(key, n_train).reshape(-1, BATCH)
        carried, _ = jax.lax.scan(step, carried, batches)
        return carried, loss(carried[0], jnp.arange(n_train, len(theta)))

    start = (weights, optimiser.init(weights))
    return seconds(lambda: epoch(start, KEY))


def main(estimator: str, most_weights: str) -> None:
    widths = range(8, 400)
    n_within = bisect.bisect(
        widths, int(most_weights), key=lambda width: count_weights(new_flow(estimator, width))
    )
    flow = new_flow(estimator, widths[n_within - 1])
    theta, x = read("theta"), read("x")
    draw = eqx.filter_jit(lambda flow, key: flow.sample(key, (100_000,), x[0]))
    figures = {"weights": count_weights(flow), "seconds": time_epoch(flow, theta, x)}
    if estimator == "maf":
        figures["draw_seconds"] = seconds(lambda: draw(flow, KEY))
    print(json.dumps(figures))


main(*sys.argv[3:])
