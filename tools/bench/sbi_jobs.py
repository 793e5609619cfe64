"""Python sbi's side of speed.R: run one job and print its figures as JSON.

Usage: python sbi_jobs.py FOLDER THREADS JOB [ARGUMENTS OF THE JOB]

FOLDER holds the slcp simulations and samples that speed.R wrote.
"""

import contextlib
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from sbi.diagnostics import run_sbc, run_tarp
from sbi.diagnostics.lc2st import LC2ST
from sbi.inference import NLE, NPE, NRE
from sbi.neural_nets import classifier_nn, likelihood_nn, posterior_nn
from sbi.neural_nets.embedding_nets import (
    CNNEmbedding,
    FCEmbedding,
    PermutationInvariantEmbedding,
)
from sbi.utils import BoxUniform
from sklearn.model_selection import KFold, cross_val_score
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

Figures = dict[str, float]
TIMED_EPOCHS = 8
REPEATS = 3  # the median leaves out the first run, which warms PyTorch up
# A check costs no less on a network that has converged, so its network trains briefly.
CHECKED_EPOCHS = 20


def read(name: str) -> torch.Tensor:
    values = np.loadtxt(name + ".csv", delimiter=",", skiprows=1, dtype=np.float32)
    return torch.from_numpy(values)


def trainer(method: str, estimator: str = "maf", units: str = "50") -> NPE | NLE | NRE:
    prior = BoxUniform(torch.full((5,), -3.0), torch.full((5,), 3.0))
    kind, build = {
        "npe": (NPE, posterior_nn),
        "nle": (NLE, likelihood_nn),
        "nre": (NRE, classifier_nn),
    }[method]
    network = build(estimator, hidden_features=int(units))
    inference = kind(prior, network, show_progress_bars=False)
    return inference.append_simulations(read("theta"), read("x"))


def count_weights(network: torch.nn.Module) -> int:
    return sum(weights.numel() for weights in network.parameters())


def time_epochs(new_trainer: Callable[[], NPE | NLE | NRE], timed: int) -> Figures:
    """Seconds an epoch, as the difference of two lengths of run, which leaves out the set-up."""
    seconds: dict[int, list[float]] = {}
    for limit in (1, 1 + timed) * REPEATS:
        inference = new_trainer()
        start = time.perf_counter()
        network = inference.train(max_num_epochs=limit, training_batch_size=200)
        taken = time.perf_counter() - start
        seconds.setdefault(inference.summary["epochs_trained"][-1], []).append(taken)
    short, long = sorted(seconds)
    return {
        "seconds": float(np.median(seconds[long]) - np.median(seconds[short])) / (long - short),
        "weights": count_weights(network),
    }


def epoch(method: str, estimator: str, units: str) -> Figures:
    return time_epochs(lambda: trainer(method, estimator, units), TIMED_EPOCHS)


class LastState(torch.nn.Module):
    """PyTorch's own GRU, on series of one column."""

    def __init__(self) -> None:
        super().__init__()
        self.gru = torch.nn.GRU(1, 16, batch_first=True)

    def forward(self, series: torch.Tensor) -> torch.Tensor:
        return self.gru(series.unsqueeze(-1))[1][0]


class Attention(torch.nn.Module):
    """One block of self-attention with the width and the heads of ours, and then the mean."""

    def __init__(self) -> None:
        super().__init__()
        self.rows = torch.nn.Sequential(
            torch.nn.Linear(2, 24),
            torch.nn.TransformerEncoderLayer(24, 4, 24, dropout=0.0, batch_first=True),
            torch.nn.Linear(24, 16),
        )

    def forward(self, tables: torch.Tensor) -> torch.Tensor:
        return self.rows(tables.reshape(len(tables), -1, 2)).mean(1)


def strided_convolutions() -> torch.nn.Module:
    """Our layers for an image, which do a quarter of the work of sbi's with pooling."""
    layers = [torch.nn.Unflatten(1, (1, 32, 32))]
    for channels in (1, 16, 16):
        layers += [torch.nn.Conv2d(channels, 16, 3, 2, 1), torch.nn.SiLU()]
    return torch.nn.Sequential(*layers, torch.nn.AdaptiveAvgPool2d(1), torch.nn.Flatten())


def embedding(kind: str) -> Figures:
    """An epoch on sequences of one length, so that sbi pays for no padding."""
    x = read("sequences")
    networks = {
        "deepset": lambda: PermutationInvariantEmbedding(
            FCEmbedding(1, 16, num_layers=3, num_hiddens=24), 16, "mean", 24, 1, 16
        ),
        # Pooling of one keeps every layer at the full length, as ours does.
        "cnn": lambda: CNNEmbedding((x.shape[1],), 1, [16] * 3, 3, 1, 16, 16, 3, 1),
        "gru": LastState,
        "attention": Attention,
        "image": strided_convolutions,
    }

    def new_trainer() -> NPE:
        network = posterior_nn("maf", embedding_net=networks[kind](), z_score_x="none")
        inference = NPE(density_estimator=network, show_progress_bars=False)
        data = x.unsqueeze(-1) if kind == "deepset" else x
        return inference.append_simulations(read("theta")[: len(x)], data)

    return time_epochs(new_trainer, 3)


def converge() -> Figures:
    """Train with the defaults, then time 100,000 draws and save draws to score."""
    inference = trainer("npe")
    start = time.perf_counter()
    network = inference.train()
    seconds = time.perf_counter() - start

    posterior = inference.build_posterior()
    draw_seconds = []
    for number, observation in enumerate(read("observations"), start=1):
        start = time.perf_counter()
        draws = posterior.sample((100_000,), x=observation, show_progress_bars=False)
        draw_seconds.append(time.perf_counter() - start)
        np.savetxt(f"sbi_draws_{number}.csv", draws[:10_000].numpy(), delimiter=",")
    return {
        "seconds": seconds,
        "draw_seconds": float(np.median(draw_seconds)),
        "weights": count_weights(network),
    }


def mcmc() -> Figures:
    """Train NLE with the defaults, then time slice sampling on one row and on 100."""
    inference = trainer("nle")
    network = inference.train()
    figures: Figures = {"weights": count_weights(network)}
    jobs = {"one": (read("observations")[:1], 10_000), "many": (read("trials"), 1_000)}
    for name, (x, n) in jobs.items():
        posterior = inference.build_posterior(mcmc_method="slice_np_vectorized")
        start = time.perf_counter()
        posterior.sample((n,), x=x, num_chains=20, show_progress_bars=False)
        figures[name] = time.perf_counter() - start
        # The sampler keeps its chains in unconstrained coordinates, warm-up included.
        chains = posterior.posterior_sampler.get_samples(group_by_chain=True)
        kept = torch.as_tensor(chains[:, -n // 20 :], dtype=torch.float32).reshape(n, 5)
        draws = posterior.theta_transform.inv(kept)
        np.savetxt(f"sbi_{name}.csv", draws.numpy(), delimiter=",")
    return figures


def c2st() -> Figures:
    """The sbibm protocol on scikit-learn."""
    reference, other = read("c2st_x"), read("c2st_y")
    start = time.perf_counter()
    pooled = (torch.cat([reference, other]) - reference.mean(0)) / reference.std(0)
    labels = np.repeat([0, 1], [len(reference), len(other)])
    width = 10 * reference.shape[1]
    classifier = MLPClassifier((width, width), max_iter=10_000, random_state=1)
    folds = KFold(5, shuffle=True, random_state=1)
    scores = cross_val_score(classifier, pooled.numpy(), labels, cv=folds)
    return {"seconds": time.perf_counter() - start, "score": float(scores.mean())}


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def converge_nle() -> Figures:
    """Train NLE with the defaults, then time 10,000 slice draws."""
    inference = trainer("nle")
    training = timed(inference.train)
    posterior = inference.build_posterior(mcmc_method="slice_np_vectorized")
    x = read("observations")[:1]
    draws = timed(lambda: posterior.sample((10_000,), x=x, num_chains=20, show_progress_bars=False))
    return {"training": training, "draws": draws}


def sbc() -> Figures:
    """SBC of an NPE fit, with the defaults."""
    inference = trainer("npe")
    inference.train(max_num_epochs=CHECKED_EPOCHS)
    posterior = inference.build_posterior()
    theta, x = read("check_theta"), read("check_x")
    return {"seconds": timed(lambda: run_sbc(theta, x, posterior, show_progress_bar=False))}


def diagnostics() -> Figures:
    """SBC, TARP and L-C2ST of an NPE fit, each with its defaults."""
    inference = trainer("npe")
    network = inference.train(max_num_epochs=CHECKED_EPOCHS)
    posterior = inference.build_posterior()
    theta, x = read("check_theta"), read("check_x")

    def local_test() -> float:
        x_obs = read("observations")[0]
        draws = posterior.sample_batched((1,), x=x, show_progress_bars=False)[0]
        test = LC2ST(theta, x, draws)
        test.train_under_null_hypothesis(verbosity=0)
        test.train_on_observed_data()
        return test.p_value(posterior.sample((1000,), x=x_obs, show_progress_bars=False), x_obs)

    return {
        "sbc": timed(lambda: run_sbc(theta[:200], x[:200], posterior, show_progress_bar=False)),
        "tarp": timed(lambda: run_tarp(theta[:50], x[:50], posterior, show_progress_bar=False)),
        "lc2st": timed(local_test),
        "weights": count_weights(network),
    }


def mcmc_sbc(n_sets: str) -> Figures:
    """SBC of an NLE fit, with the default sampler."""
    inference = trainer("nle")
    network = inference.train(max_num_epochs=CHECKED_EPOCHS)
    posterior = inference.build_posterior()
    theta, x = read("check_theta")[: int(n_sets)], read("check_x")[: int(n_sets)]
    return {
        "seconds": timed(lambda: run_sbc(theta, x, posterior, show_progress_bar=False)),
        "weights": count_weights(network),
    }


def main(folder: str, threads: str, job: str, *arguments: str) -> None:
    torch.manual_seed(1)
    torch.set_num_threads(int(threads))
    jobs = (epoch, embedding, converge, converge_nle, sbc, mcmc, c2st, diagnostics, mcmc_sbc)
    run = {function.__name__: function for function in jobs}[job]
    with (
        contextlib.chdir(Path(folder)),
        contextlib.redirect_stdout(sys.stderr),
        threadpool_limits(int(threads)),
    ):
        figures = run(*arguments)
    print(json.dumps(figures))


if __name__ == "__main__":
    main(*sys.argv[1:])
