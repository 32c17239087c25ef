import json

import numpy as np

from benchmarks import compression, paper_figure
from tests.host.codecs.samples import spectra


def test_the_comparison_runs_on_any_folder(tmp_path):
    np.save(tmp_path / "spectra.npy", spectra(400)[0])
    compression.main([str(tmp_path), "--out", str(tmp_path), "--bits", "32", "--no-faiss"])
    summary = json.loads((tmp_path / "compression.json").read_text())["summary"]["all"]
    assert min(summary.values()) > 1.2
    assert (tmp_path / "compression.png").stat().st_size


def test_the_papers_algorithm_beats_pca_whose_words_clip(tmp_path):
    paper_figure.main(["--out", str(tmp_path), "--shape", "200", "60", "--ranks", "5"])
    curves = json.loads((tmp_path / "paper_figure.json").read_text())["word_bits"]["6"]
    assert curves["The paper's algorithm"][0]["error"] < 0.95 * curves["PCA"][0]["error"]
    assert paper_figure.largest_rank(9.2e9, 8) == 92
