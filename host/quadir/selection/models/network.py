"""The default selector: small networks that predict the time each format would lose.

They learn from all four times and not just the winner, so a near tie costs little and a large loss
much. Scikit-learn trains them, and NumPy alone runs them.
"""

import math
import warnings
from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import NDArray

from quadir.selection.features import features
from quadir.selection.labels import Labels
from quadir.selection.models import Selector

_MEMBERS, _HIDDEN = 4, (64, 64)
_BATCH, _PENALTY, _TOP_PENALTY = 64, 0.02, 3.0
# Each stage's epochs and learning rate.
_FRESH = ((40, 3e-3), (15, 1e-3), (5, 2e-4))
_FURTHER = ((15, 1e-3), (5, 2e-4))
_FULL_EPOCH = 2000  # labels; with fewer, there are more epochs
_SHARPNESSES = np.geomspace(1, 100, 41)

Layers = list[tuple[NDArray, NDArray]]  # weights and biases


class FeatureNetwork(Selector):
    kind, reads = "features", "features"
    describe = staticmethod(features)

    @classmethod
    def fit(cls, labels: Labels, device: str, seed: int = 0) -> Self:
        spread = labels.features.std(axis=0)
        scaling = {
            "mean": labels.features.mean(axis=0),
            "scale": np.where(spread > 1e-6, spread, 1),
        }
        blank = cls(scaling, device)
        inputs, losses = blank._scaled(labels.features), _losses(labels)
        members = [_train(inputs, losses, _FRESH, (seed, n)) for n in range(_MEMBERS)]
        return blank._with(members, labels, device)

    def evolve(self, labels: Labels, device: str, how: str, seed: int = 0) -> Self:
        inputs, losses = self._scaled(labels.features), _losses(labels)
        # With the top fitted first, its errors do not wreck what the lower layers know.
        members = [_refit_top(inputs, losses, member) for member in self._members]
        if how == "continuous":
            members = [
                _train(inputs, losses, _FURTHER, (seed, n), m) for n, m in enumerate(members)
            ]
        return self._with(members, labels, device)

    def _chances(self, inputs: NDArray) -> NDArray:
        return _softmin(self.arrays["sharpness"] * _predicted(self._scaled(inputs), self._members))

    def _scaled(self, rows: NDArray) -> NDArray[np.float32]:
        return ((rows - self.arrays["mean"]) / self.arrays["scale"]).astype(np.float32)

    @property
    def _members(self) -> list[Layers]:
        stacked = [(self.arrays[f"w{n}"], self.arrays[f"b{n}"]) for n in range(len(_HIDDEN) + 1)]
        return [[(w[member], b[member]) for w, b in stacked] for member in range(_MEMBERS)]

    def _with(self, members: list[Layers], labels: Labels, device: str) -> Self:
        """A selector of these networks, as sure of itself as makes the true winners likeliest."""
        arrays = {name: self.arrays[name] for name in ("mean", "scale")}
        for n, layer in enumerate(zip(*members, strict=True)):
            for name, stack in zip("wb", zip(*layer, strict=True), strict=True):
                arrays[f"{name}{n}"] = np.array(stack, np.float32)
        predicted = _predicted(self._scaled(labels.features), members)
        winners = np.arange(len(labels)), labels.seconds.argmin(axis=1)
        fits = [np.log(_softmin(each * predicted)[winners]).sum() for each in _SHARPNESSES]
        return type(self)(arrays | {"sharpness": _SHARPNESSES[[np.argmax(fits)]]}, device)


def _losses(labels: Labels) -> NDArray[np.float32]:
    """0 for the fastest format, rising to 2. By how much a hopeless one loses does not matter."""
    return (2 - 2 * labels.slowdowns**-3.0).astype(np.float32)


def _softmin(values: NDArray) -> NDArray[np.float64]:
    weights = np.exp(np.maximum(values.min(axis=1, keepdims=True) - values, -200), dtype=np.float64)
    return weights / weights.sum(axis=1, keepdims=True)


def _last_hidden(inputs: NDArray, member: Layers) -> NDArray:
    for weights, biases in member[:-1]:
        inputs = np.maximum(inputs @ weights + biases, 0)
    return inputs


def _predicted(inputs: NDArray, members: list[Layers]) -> NDArray:
    return np.mean([_last_hidden(inputs, m) @ m[-1][0] + m[-1][1] for m in members], axis=0)


def _train(
    inputs: NDArray,
    losses: NDArray,
    stages: Sequence[tuple[int, float]],
    seed: tuple[int, int],
    start: Layers | None = None,
) -> Layers:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPRegressor

    network = MLPRegressor(
        hidden_layer_sizes=_HIDDEN,
        alpha=_PENALTY,
        batch_size=min(_BATCH, len(inputs)),
        n_iter_no_change=np.inf,
        warm_start=True,
        random_state=np.random.RandomState(seed),
    )
    if start:
        network.partial_fit(inputs, losses)  # only so that it has layers to replace
        network.coefs_ = [weights.copy() for weights, _ in start]
        network.intercepts_ = [biases.copy() for _, biases in start]
    stretch = math.sqrt(max(1, _FULL_EPOCH / len(inputs)))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        # Scikit-learn would take Ctrl-C for the end of training, and go on.
        warnings.filterwarnings("error", "Training interrupted")
        for epochs, rate in stages:
            network.set_params(max_iter=round(epochs * stretch), learning_rate_init=rate)
            try:
                network.fit(inputs, losses)
            except UserWarning:
                raise KeyboardInterrupt from None
    return list(zip(network.coefs_, network.intercepts_, strict=True))


def _refit_top(inputs: NDArray, losses: NDArray, member: Layers) -> Layers:
    """Fitting only a correction keeps the old layer wherever the new labels say nothing."""
    from sklearn.linear_model import Ridge

    hidden, (weights, biases) = np.float64(_last_hidden(inputs, member)), member[-1]
    correction = Ridge(_TOP_PENALTY).fit(hidden, losses - (hidden @ weights + biases))
    return [*member[:-1], (weights + correction.coef_.T, biases + correction.intercept_)]
