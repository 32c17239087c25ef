"""The manual's examples run, its links lead somewhere, and the wheel works outside the checkout."""

import os
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse

ROOT = Path(__file__).parent.parent
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def run(*command, cwd):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        command, cwd=cwd, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert done.returncode == 0, f"{command}\n{done.stdout}\n{done.stderr}"
    return done.stdout


def run_examples(page, folder):
    """Blocks marked `console` need a board or install things, and are left out."""
    blocks = re.findall(r"^```(sh|python)\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)
    for language, code in blocks:
        run(*{"sh": ("sh", "-ec"), "python": ("python", "-c")}[language], code, cwd=folder)


@pytest.fixture
def folder(tmp_path, spectra):
    folder = tmp_path / "my données"
    folder.mkdir()
    np.save(folder / "data.npy", spectra)
    np.save(folder / "w.npy", np.ones(24))
    scipy.io.mmwrite(folder / "matrix.mtx", scipy.sparse.diags_array(np.arange(1.0, 51.0)))
    return folder


def test_the_readmes_examples_run(folder, spectra):
    run_examples("README.md", folder)
    np.testing.assert_allclose(np.load(folder / "scores.npy"), spectra.sum(axis=1), rtol=1e-3)
    assert (folder / "card/kernel.xml").is_file()


def test_the_tutorial_ends_with_a_bitstream(folder):
    run_examples("docs/tutorial.md", folder)
    (bitstream,) = (folder / "ulx3s").glob("*.bit")
    assert b"LFE5U-85F" in bitstream.read_bytes()[:100]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_pages_and_headings(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]


def test_the_wheel_works_outside_the_checkout(folder):
    run("python", "-m", "hatchling", "build", "-t", "wheel", "-d", folder, cwd=ROOT)
    run("python", "-m", "venv", "--without-pip", "env", cwd=folder)
    python, (wheel,) = folder / "env/bin/python", folder.glob("*.whl")
    run("python", "-m", "pip", "--python", python, "install", "--no-deps", wheel, cwd=folder)
    # The dependencies are borrowed. A path added so does not bring in the editable install.
    (site,) = folder.glob("env/lib/*/site-packages")
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    assert str(site) in run(python, "-c", "import quadir; print(quadir.__file__)", cwd=folder)
    assert "0 mismatches" in run(python, "-m", "quadir", "demo", cwd=folder)
    run(python, "-m", "quadir", "spmv", "matrix.mtx", "--out", "product", cwd=folder)
    np.testing.assert_allclose(np.load(folder / "product/y.npy"), np.arange(1, 51), rtol=1e-6)

    packaged = {path.relative_to(site) for path in site.glob("quadir*/**/*") if path.is_file()}
    for package in ROOT.glob("*/quadir*/__init__.py"):
        for path in package.parent.rglob("*.*"):
            assert "__pycache__" in path.parts or (
                path.relative_to(package.parent.parent) in packaged
            )
