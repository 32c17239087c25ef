"""A picture of a sparse matrix: where its nonzeros lie, and how large they are."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy import sparse

_PIXELS = 300


def draw_matrix(matrix: sparse.csr_array, title: str) -> Figure:
    """Each pixel shows the largest magnitude among the entries that it covers."""
    rows, columns = (max(size, 1) for size in matrix.shape)
    height, width = min(rows, _PIXELS), min(columns, _PIXELS)
    down = (np.arange(matrix.shape[0]) * height // rows).repeat(np.diff(matrix.indptr))
    across = matrix.indices.astype(np.int64) * width // columns
    peaks = np.zeros(height * width)
    np.maximum.at(peaks, down * width + across, np.abs(matrix.data))
    exponents = np.ma.log10(np.ma.masked_equal(peaks, 0)).reshape(height, width)

    figure = Figure(figsize=(6.4, 5.4), layout="constrained")
    axis = figure.add_subplot(
        xlabel="column", ylabel="row", box_aspect=np.clip(rows / columns, 0.25, 4)
    )
    extent = (-0.5, columns - 0.5, rows - 0.5, -0.5)
    image = axis.imshow(exponents, extent=extent, aspect="auto", interpolation="nearest")
    if np.unique(exponents.compressed()).size > 1:
        figure.colorbar(image, label="log₁₀ of the largest magnitude", shrink=0.8)
    for ticks in (axis.xaxis, axis.yaxis):
        ticks.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    size = f"{matrix.shape[0]:,} × {matrix.shape[1]:,}, {matrix.nnz:,} nonzeros"
    axis.set_title(f"{title}\n{size}", fontsize="medium", parse_math=False)
    return figure
