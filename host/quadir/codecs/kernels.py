"""The encoder's inner loops.

Every row goes through the same operations in the same order, wherever it sits in its batch. BLAS
does not promise that, so even the projection is done here.
"""

import numpy as np

from quadir.codecs.lanes import (
    LANES,
    add,
    find,
    least,
    load,
    minimum,
    multiply,
    multiply_add,
    repeat,
    splat,
    store,
    subtract,
    tag,
    tag_of,
    total,
    where_less,
)
from quadir_hw.jit import jit

BLOCK = 4  # rows whose sums stay in registers together
TILE_PATHS = 64  # paths that share one pass over a codebook, while it is in cache
MAX_BEAM = LANES
FAR = np.float32(3e38)


@jit(inline="always")
def _block_products(rows, first, stride, panel, offset, depth, start):  # type: ignore[no-untyped-def]
    """start + rows[:4, :depth] @ panel[:depth, :16], from flat offsets into both."""
    a = b = c = d = start
    for i in range(depth):
        column = load(panel, offset + i * LANES)
        a = multiply_add(repeat(rows, first + i), column, a)
        b = multiply_add(repeat(rows, first + stride + i), column, b)
        c = multiply_add(repeat(rows, first + 2 * stride + i), column, c)
        d = multiply_add(repeat(rows, first + 3 * stride + i), column, d)
    return a, b, c, d


@jit(nogil=True)
def project(rows: np.ndarray, panels: np.ndarray, out: np.ndarray) -> None:
    """out = rows @ matrix, for whole blocks of rows and a matrix cut into panels of 16 columns."""
    depth, width = rows.shape[1], out.shape[1]
    for tile in range(0, len(rows), TILE_PATHS):
        for column in range(0, width, LANES):
            for row in range(tile, min(tile + TILE_PATHS, len(rows)), BLOCK):
                a, b, c, d = _block_products(
                    rows, row * depth, depth, panels, column * depth, depth, splat(0)
                )
                store(out, row * width + column, a)
                store(out, (row + 1) * width + column, b)
                store(out, (row + 2) * width + column, c)
                store(out, (row + 3) * width + column, d)


@jit(nogil=True)
def beam_search(
    latent: np.ndarray,
    layout: np.ndarray,
    panels: np.ndarray,
    norms: np.ndarray,
    entries: np.ndarray,
    metrics: np.ndarray,
    outside: np.ndarray,
    indexes: np.ndarray,
    errors: np.ndarray,
) -> None:
    """Fill `indexes` (rows, windows) and squared `errors`, keeping the best few paths as it goes.

    After window w a path costs Σ_i metrics[w, i] · residual_i². Each path offers its best level
    in each of 16 lanes, and the cheapest offers go on. `search.Search` lays out the arguments.

    Where `outside[w, i]` says that window w cannot change a coordinate, only the difference from
    the row's best path counts. An outlier's error there would otherwise swamp a float32 cost.
    """
    count, rank = latent.shape
    windows, levels = norms.shape
    widest = 1
    for window in range(windows):
        widest = max(widest, layout[window, 2])
    tile_rows = TILE_PATHS // widest
    residuals = np.zeros((2, TILE_PATHS + BLOCK, rank), np.float32)
    costs = np.zeros((2, TILE_PATHS + BLOCK), np.float32)
    offers = np.zeros((TILE_PATHS + BLOCK, LANES), np.float32)
    cheapest = np.zeros((TILE_PATHS, LANES), np.float32)
    leader = np.zeros(rank, np.float32)
    history = np.zeros((windows, TILE_PATHS, 2), np.uint8)
    side = (TILE_PATHS + BLOCK) * rank

    for tile in range(0, count, tile_rows):
        rows = min(tile_rows, count - tile)
        for row in range(rows):
            energy = splat(0)
            for i in range(0, rank, LANES):
                residual = load(latent, (tile + row) * rank + i)
                store(residuals, row * rank + i, residual)
                square = multiply(residual, residual)
                square = subtract(square, multiply(square, load(outside, i)))
                energy = multiply_add(square, load(metrics, i), energy)
            costs[0, row] = total(energy)
        paths = 1
        for window in range(windows):
            start, stop, kept = layout[window, 0], layout[window, 1], layout[window, 2]
            panel, book = layout[window, 3], layout[window, 4]
            width, now = stop - start, window & 1

            for path in range(0, rows * paths, BLOCK):
                first = now * side + path * rank + start
                best_a = best_b = best_c = best_d = splat(FAR)
                for group in range(levels // LANES):
                    norm = load(norms, window * levels + group * LANES)
                    a, b, c, d = _block_products(
                        residuals, first, rank, panels, panel + group * LANES * width, width, norm
                    )
                    cost = now * (TILE_PATHS + BLOCK) + path
                    best_a = minimum(best_a, tag(add(a, repeat(costs, cost)), group))
                    best_b = minimum(best_b, tag(add(b, repeat(costs, cost + 1)), group))
                    best_c = minimum(best_c, tag(add(c, repeat(costs, cost + 2)), group))
                    best_d = minimum(best_d, tag(add(d, repeat(costs, cost + 3)), group))
                store(offers, path * LANES, best_a)
                store(offers, (path + 1) * LANES, best_b)
                store(offers, (path + 2) * LANES, best_c)
                store(offers, (path + 3) * LANES, best_d)

            for row in range(rows):
                store(cheapest, row * LANES, splat(FAR))
                for path in range(paths):
                    cheapest[row, path] = least(load(offers, (row * paths + path) * LANES))
            # Rows are the inner loop so that the processor can overlap their long chains.
            for place in range(kept):
                for row in range(rows):
                    ranking = load(cheapest, row * LANES)
                    price = least(ranking)
                    path = min(find(ranking, price), paths - 1)
                    parent = row * paths + path
                    offer = load(offers, parent * LANES)
                    lane = find(offer, price)
                    history[window, row * kept + place, 0] = parent
                    history[window, row * kept + place, 1] = (
                        tag_of(price) * LANES + lane & levels - 1
                    )
                    offer = where_less(splat(price), offer, offer, splat(FAR))
                    store(offers, parent * LANES, offer)
                    cheapest[row, path] = least(offer)

            low, high = start // LANES * LANES, -(-stop // LANES) * LANES
            following = min(window + 1, windows - 1) * rank
            for child in range(rows * kept if window + 1 < windows or len(errors) else 0):
                source = now * side + history[window, child, 0] * rank
                target = (1 - now) * side + child * rank
                entry = book + history[window, child, 1] * (high - low) - low
                leads = child % kept == 0
                energy = splat(0)
                for i in range(0, rank, LANES):
                    residual = load(residuals, source + i)
                    if low <= i < high:
                        residual = subtract(residual, load(entries, entry + i))
                    store(residuals, target + i, residual)
                    square = multiply(residual, residual)
                    if leads:
                        store(leader, i, multiply(square, load(outside, following + i)))
                    excess = subtract(square, load(leader, i))
                    energy = multiply_add(excess, load(metrics, following + i), energy)
                costs[1 - now, child] = total(energy)
            paths = kept

        for row in range(rows):
            path = row * paths
            if len(errors):
                energy = splat(0)
                for i in range(0, rank, LANES):
                    residual = load(residuals, (windows & 1) * side + path * rank + i)
                    energy = multiply_add(residual, residual, energy)
                errors[tile + row] = total(energy)
            for window in range(windows - 1, -1, -1):
                indexes[tile + row, window] = history[window, path, 1]
                path = int(history[window, path, 0])


@jit(nogil=True)
def add_by_level(
    values: np.ndarray,
    weights: np.ndarray,
    start: int,
    index: np.ndarray,
    sums: np.ndarray,
    totals: np.ndarray,
) -> None:
    """sums[index[n]] += weights[n] · values[n, start:start + width], and totals the weights."""
    for row in range(len(values)):
        source, target, weight = values[row, start:], sums[index[row]], weights[row]
        totals[index[row], 0] += weight
        for i in range(len(target)):
            target[i] += weight * source[i]


@jit(nogil=True)
def subtract_levels(values: np.ndarray, start: int, index: np.ndarray, book: np.ndarray) -> None:
    """values[n, start:start + width] -= book[index[n]] for every row n."""
    for row in range(len(values)):
        source, target = book[index[row]], values[row, start:]
        for i in range(len(source)):
            target[i] -= source[i]
