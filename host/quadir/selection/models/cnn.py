"""The late-merging CNN of Zhao, Li, Liao and Shen: one tower for each image, then dense layers."""

import math
from collections.abc import Callable, Iterable
from functools import cached_property, reduce
from itertools import pairwise
from typing import Any, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from numpy.typing import NDArray

from quadir import progress
from quadir.selection.images import SIDE, shades
from quadir.selection.labels import Labels
from quadir.selection.models import Selector
from quadir_hw.spmv.job import FORMATS

_EPOCHS = 12
_LEAST_STEPS = 150
_BATCH = 16
_LEARNING_RATE = 1e-3
_WEIGHT_DECAY = 0.05
_CHANNELS = (1, 16, 32, 64)
_POOLED = tuple(np.ndindex(2, 2))
_MERGED = 2 * _CHANNELS[-1] * (SIDE // 32) ** 2
_DENSE = 512


class _Tower(eqx.Module):
    """Three 3×3 convolutions, the last two with stride 2, each pooled 2×2."""

    kernels: list[jax.Array]
    biases: list[jax.Array]

    def __init__(self, key: jax.Array) -> None:
        draw = jax.nn.initializers.he_normal()
        self.kernels = [
            draw(jax.random.fold_in(key, layer), (3, 3, before, after))
            for layer, (before, after) in enumerate(pairwise(_CHANNELS))
        ]
        self.biases = [jnp.zeros(channels) for channels in _CHANNELS[1:]]

    def __call__(self, images: jax.Array) -> jax.Array:
        maps = jax.nn.relu(_first_layer(images, self.kernels[0]) + self.biases[0])
        for kernel, bias in zip(self.kernels[1:], self.biases[1:], strict=True):
            # Channels come last, where a CPU convolves fastest; Equinox's layer has them first.
            maps = jax.lax.conv_general_dilated(
                maps, kernel, (2, 2), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC")
            )
            maps = jax.nn.relu(_largest(maps[:, i::2, j::2] for i, j in _POOLED) + bias)
        return maps.reshape(len(maps), -1)


def _first_layer(images: jax.Array, kernel: jax.Array) -> jax.Array:
    """A 3×3 convolution, pooled 2×2, as four matrix products of each pool's 4×4 patch.

    XLA's own convolution of a single channel trains several times slower on a CPU.
    """
    padded = jnp.pad(images, ((0, 0), (1, 1), (1, 1)))
    shifted = [padded[:, i : i + SIDE : 2, j : j + SIDE : 2] for i, j in np.ndindex(4, 4)]
    patches = jnp.stack(shifted, axis=-1)
    placed = (jnp.pad(kernel[:, :, 0], ((i, 1 - i), (j, 1 - j), (0, 0))) for i, j in _POOLED)
    return _largest(patches @ each.reshape(len(shifted), -1) for each in placed)


def _largest(maps: Iterable[jax.Array]) -> jax.Array:
    """Unlike `maximum`'s, this gradient need not share itself among ties."""
    return reduce(lambda one, other: jnp.where(one > other, one, other), maps)


class _Network(eqx.Module):
    binary: _Tower
    density: _Tower
    top: eqx.nn.MLP

    def __init__(self, seed: int) -> None:
        keys = jax.random.split(jax.random.key(seed), 3)
        self.binary, self.density = _Tower(keys[0]), _Tower(keys[1])
        self.top = eqx.nn.MLP(_MERGED, len(FORMATS), _DENSE, depth=1, key=keys[2])

    def merged(self, shades: jax.Array) -> jax.Array:
        return jnp.hstack([self.binary(jnp.float32(shades > 0)), self.density(shades / 255)])

    def __call__(self, shades: jax.Array) -> jax.Array:
        return _top_logits(self.top, self.merged(shades))


class Cnn(Selector):
    kind, reads = "cnn", "shades"
    describe = staticmethod(shades)

    @classmethod
    def fit(cls, labels: Labels, device: str, seed: int = 0) -> Self:
        return cls._of(_train(_Network(seed), _logits, labels.shades, labels, seed), device)

    def evolve(self, labels: Labels, device: str, how: str, seed: int = 0) -> Self:
        network = self._network
        if how == "continuous":
            return self._of(_train(network, _logits, labels.shades, labels, seed), device)
        # The towers are fixed, so each matrix passes through them once.
        merged = _in_batches(_merged, network, labels.shades)
        top = _train(network.top, _top_logits, merged, labels, seed)
        return self._of(eqx.tree_at(lambda whole: whole.top, network, top), device)

    def _chances(self, inputs: NDArray) -> NDArray:
        return np.asarray(jax.nn.softmax(_in_batches(_logits, self._network, inputs)))

    @classmethod
    def _of(cls, network: _Network, device: str) -> Self:
        weights = jax.tree.leaves(eqx.filter(network, eqx.is_array))
        return cls(
            {f"w{n}": np.asarray(each, np.float16) for n, each in enumerate(weights)}, device
        )

    @cached_property
    def _network(self) -> _Network:
        shapes, rest = eqx.partition(eqx.filter_eval_shape(_Network, 0), _is_shape)
        leaves, outline = jax.tree.flatten(shapes)
        weights = [
            jnp.float32(self.arrays[f"w{n}"].reshape(leaf.shape)) for n, leaf in enumerate(leaves)
        ]
        return eqx.combine(jax.tree.unflatten(outline, weights), rest)


def _is_shape(leaf: object) -> bool:
    return isinstance(leaf, jax.ShapeDtypeStruct)


def _logits(network: _Network, shades: jax.Array) -> jax.Array:
    return network(shades)


def _merged(network: _Network, shades: jax.Array) -> jax.Array:
    return network.merged(shades)


def _top_logits(top: eqx.nn.MLP, merged: jax.Array) -> jax.Array:
    return jax.vmap(top)(merged)


def _in_batches(apply: Callable, network: _Network, inputs: NDArray) -> NDArray:
    """The last batch is filled up, since each new shape would be compiled again."""
    size = 1 if len(inputs) == 1 else _BATCH
    rows = np.arange(math.ceil(len(inputs) / size) * size).reshape(-1, size) % len(inputs)
    compiled = eqx.filter_jit(apply)
    return np.concatenate([compiled(network, inputs[batch]) for batch in rows])[: len(inputs)]


def _optimiser(rate: Any) -> optax.GradientTransformation:
    return optax.adamw(rate, weight_decay=_WEIGHT_DECAY)


@eqx.filter_jit
def _step(model: Any, state: Any, apply: Callable, batch: tuple, rate: jax.Array) -> tuple:
    def loss(model: Any) -> jax.Array:
        inputs, winners = batch
        return optax.softmax_cross_entropy_with_integer_labels(apply(model, inputs), winners).mean()

    weights = eqx.filter(model, eqx.is_array)
    updates, state = _optimiser(rate).update(eqx.filter_grad(loss)(model), state, weights)
    return eqx.apply_updates(model, updates), state


def _train(model: Any, apply: Callable, inputs: NDArray, labels: Labels, seed: int) -> Any:
    """As in the paper, a matrix's label is its fastest format, however narrow the lead."""
    winners, rng = labels.seconds.argmin(axis=1), np.random.default_rng(seed)
    steps = max(_LEAST_STEPS, _EPOCHS * len(inputs) // _BATCH)
    epochs = math.ceil(steps * _BATCH / len(inputs))
    order = np.concatenate([rng.permutation(len(inputs)) for _ in range(epochs)])
    done = np.arange(1, steps + 1) / steps
    rates = _LEARNING_RATE * np.minimum(10 * done, 1.1 * (1 - done) + 0.01)
    state = _optimiser(0.0).init(eqx.filter(model, eqx.is_array))
    with progress.bar("Training the CNN", steps) as bar:
        for rows, rate in zip(order[: steps * _BATCH].reshape(steps, -1), rates, strict=True):
            batch = inputs[rows], winners[rows]
            model, state = jax.block_until_ready(_step(model, state, apply, batch, jnp.array(rate)))
            bar.update()
    return model
