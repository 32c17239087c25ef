"""The baseline: a decision tree on SMAT's features."""

from typing import Self

import numpy as np
from numpy.typing import NDArray

from quadir.selection.labels import Labels
from quadir.selection.models import Selector
from quadir.selection.smat import smat_features
from quadir_hw.spmv.job import FORMATS

_LEAF_SIZES = (1, 2, 5, 10, 20, 40, 80)


class Tree(Selector):
    kind, reads = "tree", "smat"
    describe = staticmethod(smat_features)

    @classmethod
    def fit(cls, labels: Labels, device: str, seed: int = 0) -> Self:
        """The leaf size is cross-validated over parents, so that the baseline is a fair one."""
        from sklearn.model_selection import GridSearchCV, PredefinedSplit
        from sklearn.tree import DecisionTreeClassifier

        winners, folds = labels.seconds.argmin(axis=1), PredefinedSplit(labels.folds)
        model = DecisionTreeClassifier(random_state=seed)
        if folds.get_n_splits() > 1:
            search = GridSearchCV(model, {"min_samples_leaf": _LEAF_SIZES}, cv=folds, refit=False)
            model.set_params(**search.fit(labels.smat, winners).best_params_)
        tree = model.fit(labels.smat, winners).tree_
        chances = np.zeros((tree.node_count, len(FORMATS)), np.float32)
        chances[:, model.classes_] = tree.value[:, 0]
        arrays = {
            "children": np.column_stack([tree.children_left, tree.children_right]).astype(np.int32),
            "features": tree.feature.astype(np.int8),
            "thresholds": tree.threshold,
            "chances": chances,
        }
        return cls(arrays, device)

    def _chances(self, inputs: NDArray) -> NDArray:
        children, features = self.arrays["children"], self.arrays["features"]
        rounded = inputs.astype(np.float32)  # as scikit-learn compares them
        nodes = np.zeros(len(inputs), np.intp)
        # Children come after their parents, which no cycle in a damaged file can keep up.
        while (rows := np.flatnonzero(children[nodes].min(axis=1) > nodes)).size:
            at = nodes[rows]
            right = rounded[rows, features[at]] > self.arrays["thresholds"][at]
            nodes[rows] = children[at, right.astype(np.intp)]
        return self.arrays["chances"][nodes]
