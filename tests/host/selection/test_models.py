"""Each kind learns a device whose times are known, and follows it to another."""

import io
import json

import jax
import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

from quadir import archive
from quadir.selection.library import SHIPPED, selectors_in
from quadir.selection.models import EVOLVEMENTS, KINDS, cnn, load_selector, selector_class, tree
from quadir.selection.scores import score, speedups
from tests.host.selection.cases import invented_labels


@pytest.fixture(scope="module")
def trained():
    training = invented_labels().training
    return {kind: selector_class(kind).fit(training, "invented") for kind in ("features", "tree")}


def lost(selector, labels):
    picks = selector.picks(labels) if selector else np.zeros(len(labels), int)
    return score(labels, picks)["slowdown"] - 1


def test_scores_of_known_picks():
    labels = invented_labels()[:4]
    labels.seconds[:] = [[1, 2, 4, 8], [2, 2, 1, 1.04], [3, 3, 1, 9], [2, 1, np.inf, 4]]
    picks = np.array([0, 3, 2, 2])
    scores = score(labels, picks)
    assert (scores["within_5_percent"], scores["strict"]) == (0.75, 0.5)
    assert scores["slowdown"] == pytest.approx((1.04 * 2) ** 0.25)
    assert scores["worst_slowdown"] == 2
    assert scores["formats"]["dia"] == {"fastest": 2, "recall": 0.5, "precision": 0.5}
    assert scores["formats"]["coo"] == {"fastest": 1, "recall": 0, "precision": None}
    assert speedups(labels, picks, np.zeros(4, int)) == pytest.approx([2 / 1.04, 3, 1])


def test_features_beat_the_tree_which_beats_always_csr(trained):
    held_out = invented_labels().held_out
    assert not set(held_out.parents) & set(invented_labels().training.parents)
    by_tree = lost(trained["tree"], held_out)
    assert 2 * lost(trained["features"], held_out) < by_tree < lost(None, held_out) / 2


def test_the_stored_tree_decides_as_scikit_learn_does(monkeypatch):
    monkeypatch.setattr(tree, "_LEAF_SIZES", (3,))
    labels = invented_labels(ell=0.8)
    training = labels.training
    reference = DecisionTreeClassifier(min_samples_leaf=3, random_state=0)
    reference.fit(training.smat, training.seconds.argmin(axis=1))
    chances = tree.Tree.fit(training, "").probabilities(labels.smat, np.ones(4, bool))
    np.testing.assert_array_equal(chances.argmax(axis=1), reference.predict(labels.smat))


@pytest.mark.parametrize("how", EVOLVEMENTS)
def test_features_follow_another_device(trained, how):
    other = invented_labels(dia=1.1, ell=0.5)
    evolved = trained["features"].evolve(other.training[:100], "other", how)
    assert lost(evolved, other.held_out) < lost(trained["features"], other.held_out) / 3


def test_a_tower_is_the_papers_convolutions_and_pools():
    tower = cnn._Tower(jax.random.key(0))
    images = np.random.default_rng(0).random((2, 128, 128), np.float32)
    maps = images[:, None]
    for kernel, stride in zip(tower.kernels, (1, 2, 2), strict=True):
        maps = jax.lax.conv(maps, kernel.transpose(3, 2, 0, 1), (stride, stride), "SAME")
        pool = (1, 1, 2, 2)
        maps = jax.lax.reduce_window(maps, 0.0, jax.lax.max, pool, pool, "VALID")
    np.testing.assert_allclose(tower(images), maps.transpose(0, 2, 3, 1).reshape(2, -1), atol=1e-4)


def test_the_cnn_learns_and_top_evolvement_leaves_its_towers(monkeypatch):
    monkeypatch.setattr(cnn, "_LEAST_STEPS", 60)
    labels = invented_labels(dia=0.3)[:48]
    first = cnn.Cnn.fit(labels, "invented")
    assert lost(first, labels) < lost(None, labels) / 2
    shapes = [each.shape for each in first.arrays.values() if each.ndim > 1]
    assert shapes == [(3, 3, 1, 16), (3, 3, 16, 32), (3, 3, 32, 64)] * 2 + [(512, 2048), (4, 512)]

    other = invented_labels(coo=0.1)[:48]
    for how, unchanged in (("top", 12), ("continuous", 0)):
        evolved = first.evolve(other, "other", how)
        assert lost(evolved, other) == 0
        assert sum(jax.tree.leaves(jax.tree.map(np.array_equal, first.arrays, evolved.arrays))) == (
            unchanged
        )


@pytest.mark.parametrize("kind", KINDS)
def test_a_saved_selector_is_the_same_and_a_damaged_one_is_refused(kind, tmp_path):
    (selector,), labels = selectors_in(SHIPPED, [kind]).values(), invented_labels()[:20]
    selector.save(path := tmp_path / "one.selector")
    np.testing.assert_array_equal(load_selector(path).picks(labels), selector.picks(labels))

    arrays = dict(np.load(io.BytesIO(path.read_bytes())))
    header = json.loads(arrays.pop("header").tobytes())
    for new_header, new_arrays, message in [
        ({"version": 2}, arrays, "version 2"),
        ({"kind": "os.system"}, arrays, "its kind is"),
        ({}, {}, "damaged"),
        ({}, {name: each.ravel()[:1] for name, each in arrays.items()}, "damaged"),
        ({}, dict.fromkeys(arrays, np.array([{}], object)), "pickle"),
    ]:
        archive.write(path, header | new_header, new_arrays)
        with pytest.raises(ValueError, match=message):
            load_selector(path)
    path.write_bytes(b"PK")
    with pytest.raises(ValueError, match="not a selector file"):
        load_selector(path)
