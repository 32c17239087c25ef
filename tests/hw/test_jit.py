import subprocess
import sys

MODULE = """
from quadir_hw.jit import jit

@jit()
def double(number):
    return 2 * number
"""
# Each waits for the other to compile, then dawdles between reading the index and writing it.
WRITER = """
import sys, time
from pathlib import Path
from numba.core.caching import IndexDataCacheFile
from doubling import double

save, write_index = double._cache.save_overload, IndexDataCacheFile._save_index

def save_together(*arguments):
    Path(f"{sys.argv[1]}.ready").touch()
    while len(list(Path().glob("*.ready"))) < 2:
        time.sleep(0.01)
    save(*arguments)

double._cache.save_overload = save_together
IndexDataCacheFile._save_index = lambda *arguments: (time.sleep(0.3), write_index(*arguments))
double(eval(sys.argv[1]))
"""
READER = """
from doubling import double
print(double(3), double(0.25), sum(double.stats.cache_hits.values()))
"""


def test_processes_that_compile_at_once_both_leave_their_own_code(tmp_path):
    (tmp_path / "doubling.py").write_text(MODULE)
    writers = [
        subprocess.Popen([sys.executable, "-c", WRITER, number], cwd=tmp_path)
        for number in ("1", "1.5")
    ]
    assert [writer.wait() for writer in writers] == [0, 0]
    found = subprocess.check_output([sys.executable, "-c", READER], cwd=tmp_path, text=True)
    assert found.split() == ["6", "0.5", "2"]
