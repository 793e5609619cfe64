"""Python sbi's side of sweep.R: print the processor seconds of each job, or NaN if it has none.

Usage: python sweep_sbi.py FOLDER

FOLDER holds the settings and the tables that sweep.R wrote. A job is a function that builds what it
needs, and then returns its time. Those that would take minutes time a part, and scale it up.
"""

import contextlib
import functools
import json
import os
import pickle
import sys
import time
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace

import matplotlib.pyplot as plt
import numpy as np
import torch
from sbi.analysis import pairplot, plot_tarp, sbc_rank_plot
from sbi.diagnostics import run_sbc, run_tarp
from sbi.diagnostics.lc2st import LC2ST
from sbi.diagnostics.misspecification import calc_misspecification_mmd
from sbi.inference import FMPE, NLE, NPE, NRE, simulate_for_sbi
from sbi.neural_nets import posterior_nn
from sbi.neural_nets.embedding_nets import FCEmbedding
from sbi.utils import BoxUniform, RestrictedPrior, get_density_thresholder, within_support
from sbi.utils.metrics import c2st
from sbi.utils.user_input_checks import process_prior
from threadpoolctl import threadpool_limits

os.chdir(sys.argv[1])
size = SimpleNamespace(**json.loads(Path("settings").read_text()))
QUIET = {"show_progress_bars": False}


def read(name: str, columns: int) -> torch.Tensor:
    return torch.from_numpy(np.fromfile(name).reshape(-1, columns)).float()


def seconds(work: Callable[[], object]) -> float:
    """As sweep.R measures ours: quick work is repeated, and its first runs do not count."""
    repeats = 1
    while True:
        start = time.process_time()
        for _ in range(repeats):
            work()
        spent = time.process_time() - start
        if spent > (1 if repeats == 1 else 0.1):
            return spent / repeats
        repeats *= 2 if spent > 0.02 else 8


def scaled(work: Callable[[int], object], whole: int, most: int) -> float:
    """The time of `whole` items, from that of at most `most`."""
    part = min(whole, most)
    return seconds(lambda: work(part)) * whole / part


theta, x, trials = read("theta", size.d), read("x", size.p), read("trials", size.p)
mixing, x_obs = read("mixing", size.p), trials[:1]
ones = torch.ones(size.d)
normal = torch.distributions.Independent(torch.distributions.Normal(0 * ones, ones), 1)
prior = BoxUniform(-2 * ones, 2 * ones) if size.is_bounded else normal
points = prior.sample((size.m,))
copied = torch.arange(size.p) % size.d


def simulator(parameters: torch.Tensor) -> torch.Tensor:
    signal = parameters @ mixing
    return signal + torch.sin(2 * signal) + 0.5 * torch.randn_like(signal)


def copy_rows(parameters: torch.Tensor) -> torch.Tensor:
    return parameters[:, copied]


def simulate(n: int, batch: int) -> tuple[torch.Tensor, torch.Tensor]:
    return simulate_for_sbi(copy_rows, prior, n, 1, batch, show_progress_bar=False)


new_theta = prior.sample((1000,))
new_x = simulator(new_theta)


def outputs(method: type, data: torch.Tensor) -> torch.Tensor:
    return data[:, : size.q] if method is NLE else data


def train(method: type, rows: int, epochs: int = 2**31, **network):
    inference = method(prior, **network, **QUIET)
    inference.append_simulations(theta[:rows], outputs(method, x[:rows]))
    inference.train(max_num_epochs=epochs - 1)  # it runs one more than it is asked for
    return inference


@functools.cache
def fit(method: type):
    return train(method, 3000, 10)


@functools.cache
def posterior(method: type = NPE):
    data = outputs(method, trials if method in (NLE, NRE) else x_obs)
    post = fit(method).build_posterior().set_default_x(data)
    if method is NPE:
        post.log_prob(theta[:1])  # the first call also estimates the mass outside the prior
    return post


def two_epochs(method: type, **network) -> float:
    return scaled(lambda rows: train(method, rows, 2, **network), size.n, 20_000)


def mcmc(method: type, post=None, draws: int = 1000) -> float:
    """The least that the default slice sampler can take, as it would run for up to hours.

    Its 20 chains make 250 sweeps before their draws, and at least 4 evaluations a coordinate.
    """
    post = post or posterior(method)
    sweeps = 250 + draws / 20
    return seconds(lambda: post.potential(theta[:20])) * sweeps * size.d * 4


def rounds(method: type) -> float:
    """Two rounds. The draws by MCMC between them count as `mcmc()` has it."""
    inference = method(prior, **QUIET)
    extra = {"force_first_round_loss": True} if method is NPE else {}

    def learn(proposal) -> None:
        parameters = proposal.sample((size.n,))
        inference.append_simulations(parameters, simulator(parameters))
        inference.train(max_num_epochs=9, **extra)

    start = time.process_time()
    learn(prior)
    post = inference.build_posterior().set_default_x(x_obs)
    if method is NPE:
        region = get_density_thresholder(post, num_samples_to_estimate_support=100_000)
        learn(RestrictedPrior(prior, region, sample_with="rejection"))
        return time.process_time() - start
    learn(prior)
    return time.process_time() - start + mcmc(method, post, size.n)


def continued() -> float:
    inference = train(NPE, 3000, 2)
    return seconds(
        lambda: inference.train(max_num_epochs=inference.epoch + 1, resume_training=True)
    )


def saved() -> float:
    """A trainer, like a fit of ours, holds its simulations."""
    trainers = [fit(method) for method in (NPE, NLE, NRE)]

    def work() -> None:
        for trainer in trainers:
            Path("saved").write_bytes(pickle.dumps(trainer))
            pickle.loads(Path("saved").read_bytes())

    return seconds(work)


def given(work: Callable, method: type = NPE, whole: int = 1, most: int = 1) -> float:
    """The time of work on a posterior and a number of items."""
    post = posterior(method)
    return scaled(lambda count: work(post, count), whole, most)


def draw(post, count: int) -> torch.Tensor:
    return post.sample((count,), **QUIET)


def local_test() -> float:
    """One classifier, scaled up to the 101 of a test."""
    post = posterior()
    draws = post.sample_batched((1,), x=new_x, **QUIET)[0]
    return 101 * seconds(lambda: LC2ST(new_theta, new_x, draws).train_on_observed_data())


def two_samples() -> float:
    first = prior.sample((min(size.n, 2000),))
    settings = {"hidden_layer_sizes": (10 * size.d,) * 2, "max_iter": 5}
    return seconds(lambda: c2st(first, first + 0.2, classifier="mlp", classifier_kwargs=settings))


def drawn(plot: Callable, *arguments, **settings) -> float:
    def work() -> None:
        figure = plot(*arguments, **settings)[0]
        figure.set_size_inches(7, 7)
        figure.savefig("plot.png", dpi=100)
        plt.close(figure)

    return seconds(work)


# Enough for sbi to reach its full speed.
DRAWS = 20_000 if size.d < 10 else 500
CHECKED = 20 if size.d < 10 else 1

JOBS: dict[str, Callable[[], float]] = {
    "Make a prior": lambda: seconds(lambda: process_prior(BoxUniform(-2 * ones, 2 * ones))),
    "Draw from a prior": lambda: seconds(lambda: prior.sample((size.m,))),
    "Density of a prior": lambda: seconds(lambda: prior.log_prob(points)),
    "Support of a prior": lambda: seconds(lambda: within_support(prior, points)),
    "Simulate, vectorised": lambda: seconds(lambda: simulate(size.n, 10_000)),
    "Simulate, call by call": lambda: scaled(lambda n: simulate(n, 1), min(size.n, 100_000), 5000),
    "npe(), defaults": lambda: seconds(lambda: train(NPE, size.n)),
    "nle(), defaults": lambda: seconds(lambda: train(NLE, size.n)),
    "nre(), defaults": lambda: seconds(lambda: train(NRE, size.n)),
    "npe(), 2 epochs": lambda: two_epochs(NPE),
    "nle(), 2 epochs": lambda: two_epochs(NLE),
    "nre(), 2 epochs": lambda: two_epochs(NRE),
    "Flow matching, 2 epochs": lambda: two_epochs(FMPE),
    "Continue for 2 epochs": continued,
    "Embedding, 2 epochs": lambda: two_epochs(
        NPE, density_estimator=posterior_nn("maf", embedding_net=FCEmbedding(size.p, 16, 3, 64))
    ),
    "npe_sequential(), 2 rounds of 10 epochs": lambda: rounds(NPE),
    "nle_sequential(), the same": lambda: rounds(NLE),
    "nre_sequential(), the same": lambda: rounds(NRE),
    "Save and load a fit": saved,
    "Make a posterior": lambda: given(lambda *_: fit(NPE).build_posterior().set_default_x(x_obs)),
    "Draw": lambda: given(draw, NPE, size.m, DRAWS),
    "Draw at a new observation": lambda: given(lambda post, _: post.sample((1,), x_obs, **QUIET)),
    "Draw by flow matching": lambda: given(
        lambda post, m: post.sample((m,), sample_with="ode", **QUIET), FMPE, min(size.m, 10_000), 1000
    ),
    "100 draws for each observation": lambda: given(
        lambda post, k: post.sample_batched((100,), trials[:k], **QUIET), NPE, size.k, 100
    ),
    "Density": lambda: given(lambda post, m: post.log_prob(points[:m]), NPE, size.m, 20_000),
    "Mode": lambda: given(
        lambda post, steps: post.map(num_iter=steps, init_method=new_theta, force_update=True),
        NPE, 1000, 50,
    ),
    "Posterior predictive": lambda: given(
        lambda post, m: copy_rows(draw(post, m)), NPE, min(size.m, size.n), DRAWS
    ),
    "Likelihood of up to 100 points": lambda: given(
        lambda post, m: post.potential(points[:m]), NLE, min(size.m, 100), 50_000 // size.k
    ),
    "Ratio of up to 100 points": lambda: given(
        lambda post, m: post.potential(points[:m]), NRE, min(size.m, 100), 50_000 // size.k
    ),
    "1,000 draws by MCMC, likelihood": lambda: mcmc(NLE),
    "1,000 draws by MCMC, ratio": lambda: mcmc(NRE),
    "sbc()": lambda: given(
        lambda post, n: run_sbc(new_theta[:n], new_x[:n], post, show_progress_bar=False),
        NPE, 200, CHECKED,
    ),
    "tarp()": lambda: given(
        lambda post, n: run_tarp(new_theta[:n], new_x[:n], post, show_progress_bar=False),
        NPE, 200, max(CHECKED, 2),
    ),
    "lc2st()": local_test,
    "misspecification_test()": lambda: scaled(
        lambda shuffles: calc_misspecification_mmd(x_obs, x, n_shuffle=shuffles), 1000, 10
    ),
    "c2st()": two_samples,
    "pairplot()": lambda: drawn(pairplot, prior.sample((max(size.m, 1000),))[:, :8]),
    "plot_sbc()": lambda: drawn(
        sbc_rank_plot, torch.randint(100, (200, size.d)), 100, 20, plot_type="hist"
    ),
    "plot_tarp()": lambda: drawn(plot_tarp, torch.linspace(0, 1, 21), torch.linspace(0, 1, 21)),
}


def main() -> None:
    torch.manual_seed(1)
    torch.set_num_threads(1)
    plt.switch_backend("agg")
    with contextlib.redirect_stdout(sys.stderr):
        train(NPE, 200, 1)  # PyTorch loads much of itself on first use
    for name in size.jobs:
        with contextlib.redirect_stdout(sys.stderr), threadpool_limits(1):
            spent = JOBS[name]() if name in JOBS else float("nan")
        print(spent, flush=True)


if __name__ == "__main__":
    main()
