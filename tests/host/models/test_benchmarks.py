import numpy as np
from sklearn.datasets import make_classification

from benchmarks import models_linear, models_lookup
from benchmarks.models_data import labelled_tasks


def test_both_comparisons_run_on_a_folder_whose_labels_hide_in_weak_columns(tmp_path):
    rows, labels = make_classification(
        500, 12, n_redundant=0, n_clusters_per_class=1, class_sep=3, shuffle=False, random_state=0
    )
    np.savez(tmp_path / "weak.npz", X=rows * np.logspace(-3, 0, 12), y=labels)
    np.savez(tmp_path / "unlabelled.npz", X=rows)
    (task,) = labelled_tasks(tmp_path)
    linear = models_linear.compare(task, tmp_path, sizes=[8])
    lookup = models_lookup.compare(task, tmp_path)
    assert lookup["logistic"] == linear["raw"] > 97
    assert lookup["lookup"] >= linear["raw"] - 2
    assert 8 < linear["half"] <= linear["pca_bits"] / 2
    assert linear["curve"][linear["half"]]["pca"] < 70
    assert linear["curve"][8]["aware"] >= linear["raw"] - 1
