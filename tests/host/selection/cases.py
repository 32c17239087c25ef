"""Small stand-ins for a folder of real matrices, and labels from a device whose times are known."""

import functools

import numpy as np
import scipy.io
from scipy import sparse

from quadir.selection.corpus import Corpus
from quadir.selection.features import features, named_features
from quadir.selection.images import shades
from quadir.selection.labels import Labels
from quadir.selection.smat import smat_features
from quadir.sparse.examples import power_law, stencil


def real_folder(folder):
    oblong = sparse.random_array((20, 90), density=0.2, rng=0)
    oblong.data[oblong.row == 0] = 5e-324  # rounding it as it stands would never end
    matrices = {"beam01": stencil(200), "beam02": stencil(900), "web": power_law(400), "lp": oblong}
    for name, matrix in matrices.items():
        scipy.io.mmwrite(folder / f"{name}.mtx", matrix)
    return folder


@functools.cache
def _described(count):
    corpus = Corpus(nonzeros=3000)
    return [
        (entry, named_features(m), (features(m), smat_features(m), shades(m)))
        for entry in map(corpus.__getitem__, range(count))
        for m in [entry.matrix]
    ]


def invented_labels(dia=0.5, ell=1.3, coo=1.5, count=400):
    """CSR takes 1, and each padded format its cost for each slot."""
    rows = []
    for entry, named, seen in _described(count):
        seconds = [1, coo, dia * 2 ** named["dia padding"], ell * 2 ** named["ell padding"]]
        rows.append((*entry[:3], seconds, seconds, *seen))
    return Labels(*map(np.array, zip(*rows, strict=True)))
