"""Original rows beside their reconstructions, as images or as traces."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from quadir.readers.lazy import Rows, spread


def guess_image_shape(rows: Rows) -> tuple[int, int] | None:
    """A square, if columns one side apart move together as pixels one above the other do."""
    side = math.isqrt(rows.shape[1])
    if side < 6 or side * side != rows.shape[1]:
        return None
    sample = rows[spread(len(rows), 200)].astype(np.float64)
    centred = sample - sample.mean(axis=0)

    def difference(lag: int) -> float:
        return float(np.square(centred[:, lag:] - centred[:, :-lag]).mean())

    return (side, side) if difference(side) < 0.7 * difference(side // 2) else None


def draw_reconstructions(
    originals: NDArray,
    reconstructions: NDArray,
    numbers: Sequence[int],
    image_shape: tuple[int, int] | None,
) -> Figure:
    """Images if `image_shape` is given, else traces. `numbers` label the rows."""
    count = len(originals)
    if image_shape is not None:
        figure = Figure(figsize=(max(6, 1.15 * count), 3), layout="constrained")
        axes = figure.subplots(2, count, squeeze=False, subplot_kw={"xticks": [], "yticks": []})
        for column, pair in enumerate(zip(originals, reconstructions, strict=True)):
            limits = {"vmin": pair[0].min(), "vmax": pair[0].max()}
            for axis, row in zip(axes[:, column], pair, strict=True):
                axis.imshow(row.reshape(image_shape), cmap="gray_r", **limits)
            axes[0, column].set_title(f"row {numbers[column]}", fontsize="small")
        axes[0, 0].set_ylabel("original")
        axes[1, 0].set_ylabel("decoded")
        return figure
    across = min(count, 2)
    down = -(-count // across)
    figure = Figure(figsize=(7, 0.6 + 1.8 * down), layout="constrained")
    for index, number in enumerate(numbers):
        axis = figure.add_subplot(down, across, index + 1)
        axis.plot(originals[index], color="0.7", linewidth=2.2, label="original")
        axis.plot(reconstructions[index], color="C0", linewidth=0.9, label="decoded")
        axis.set_title(f"row {number}", fontsize="small")
    figure.axes[0].legend(fontsize="small")
    figure.supxlabel("column", fontsize="medium")
    return figure
