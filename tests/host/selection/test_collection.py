import numpy as np
import pytest
from filelock import FileLock

from quadir import open_device
from quadir.selection import collection
from quadir.selection.collection import collect, time_kernels
from quadir.selection.corpus import Corpus
from quadir.selection.labels import LabelFolder
from tests.host.selection.cases import invented_labels, real_folder


@pytest.fixture
def device():
    with open_device("opencl") as opened:
        yield opened


def test_cold_caches_and_one_lucky_burst_do_not_change_the_winner():
    lucky_once = iter([9, 2, 5, 4] + [9, 3, 5, 4] * 6)
    kernels = {"csr": lambda: next(lucky_once), "coo": lambda: 7.0, "ell": lambda: 2.5}
    csr, coo, dia, ell = time_kernels(kernels)
    assert (csr / ell, coo, dia) == (pytest.approx(3 / 2.5), 7, np.inf)


def test_an_interrupted_collection_resumes(device, tmp_path, monkeypatch):
    corpus, folder = Corpus(real_folder(tmp_path), nonzeros=2000), LabelFolder(tmp_path / "labels")
    made, prepare = [], collection._prepare

    def interrupted_once(device, corpus, index):
        made.append(index)
        if index == 5 and made.count(5) == 1:
            raise KeyboardInterrupt
        return prepare(device, corpus, index)

    monkeypatch.setattr(collection, "_BATCH", 4)
    monkeypatch.setattr(collection, "_prepare", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        collect(device, corpus, 10, folder)
    before, _ = folder.read()
    labels = collect(device, corpus, 10, folder)

    assert [made.count(index) for index in range(4)] == [1] * 4
    np.testing.assert_array_equal(labels.seconds[:4], before.seconds)
    assert labels.names.tolist() == [corpus[index].name for index in range(10)]
    assert ((labels.seconds > 0) & (labels.seconds < 10))[:, :2].all()
    np.testing.assert_array_equal(np.isnan(labels.seconds_again[:, 0]), labels.folds != 0)
    assert folder.read()[1] == device.description
    assert len(collect(device, corpus, 3, folder)) == 3

    (folder.path / "labels-0000004.npz").write_bytes(b"cut short")
    with pytest.raises(ValueError, match="delete it"):
        collect(device, corpus, 10, folder)
    (folder.path / "labels-0000004.npz").unlink()
    made[:] = [5]
    assert collect(device, corpus, 11, folder).names.tolist()[:10] == labels.names.tolist()
    assert sorted(made[1:]) == [4, 5, 6, 7, 10]

    with pytest.raises(ValueError, match="begun with 4 real matrices, seed 0"):
        collect(device, Corpus(nonzeros=2000), 12, folder)
    with FileLock(folder.path / ".lock"), pytest.raises(ValueError, match="another collection"):
        collect(device, corpus, 12, folder)


def test_a_folder_with_nothing_or_a_stranger_is_refused(tmp_path):
    folder, labels = LabelFolder(tmp_path), invented_labels()
    with pytest.raises(ValueError, match="holds no labels"):
        folder.read()
    folder.add(0, labels[:5], {"device": "one"})
    folder.add(5, labels[5:9], {"device": "two"})
    with pytest.raises(ValueError, match="another device"):
        folder.read()
