import json

import numpy as np
import pytest

from quadir_hw.generated import generated_verilog
from quadir_sim import tools
from quadir_sim.vectors import write_vectors
from tests.sim import loopback
from tests.sim.loopback import LoopbackParams, expected_replies, random_requests, spell


def write(folder, params, requests, replies, top="mine", **options):
    return write_vectors(folder, params, requests, replies, top=top, **options)


def run_bench(folder, params, *plusargs):
    (folder / "mine.v").write_text(generated_verilog(params, "mine"))
    tools.run(["iverilog", "-o", "bench", "bench.v", "mine.v"], cwd=folder)
    return tools.run(["vvp", "bench", *plusargs], cwd=folder, timeout=120)


@pytest.mark.parametrize("port_bits", [32, 512])
def test_plain_verilog_passes_the_right_replies_and_fails_a_wrong_one(tmp_path, port_bits):
    params = LoopbackParams(port_bits=port_bits)
    requests = random_requests(0, [1, 5, 2])
    replies = expected_replies(requests, port_bits)
    write(tmp_path, params, iter(requests), iter(replies))
    assert f"PASS: {8 * 512 // port_bits} beats in" in run_bench(tmp_path, params, "+pause=60")

    replies[2][-1] ^= 0x80
    write(tmp_path, params, requests, replies)
    with pytest.raises(tools.ToolError, match="FAIL: beat"):
        run_bench(tmp_path, params)

    (tmp_path / "replies.hex").unlink()
    with pytest.raises(tools.ToolError):
        run_bench(tmp_path, params)


@pytest.mark.parametrize(("word", "cause"), [(loopback.JAM, "stuck"), (loopback.BABBLE, "surplus")])
def test_plain_verilog_fails_a_faulty_design(tmp_path, word, cause):
    params, requests = LoopbackParams(), [spell(word, 3)]
    write(tmp_path, params, requests, expected_replies(requests, 512))
    with pytest.raises(tools.ToolError, match=cause):
        run_bench(tmp_path, params, "+pause=0")


def test_binary_hex_and_index_agree(tmp_path, monkeypatch):
    monkeypatch.setattr("quadir_sim.vectors.BEATS_PER_WRITE", 16)
    requests = random_requests(1, [2, 5])
    replies = expected_replies(requests, 64)
    scales = [0.1, -3e-200]
    write(tmp_path, LoopbackParams(port_bits=64), requests, replies, constants={"scales": scales})

    index = json.loads((tmp_path / "vectors.json").read_text())
    assert index["requests"] == {"beats": 56, "packet_bytes": [128, 320]}
    assert index["constants"] == {"scales": scales}
    assert (tmp_path / "replies.bin").read_bytes() == np.concatenate(replies).tobytes()
    words = [int(line, 16) for line in (tmp_path / "requests.hex").read_text().split()]
    assert [n for n, word in enumerate(words) if word >> 64] == [15, 55]
    assert [w % 2**64 for w in words] == np.fromfile(tmp_path / "requests.bin", "<u8").tolist()
    assert np.fromfile(tmp_path / "scales.bin", "<f8").tolist() == scales
    assert (tmp_path / "scales.hex").read_text().split()[0] == "3fb999999999999a"


def test_bad_arguments_are_refused(tmp_path):
    with pytest.raises(ValueError, match="one reply, got 1 and 0"):
        write(tmp_path, LoopbackParams(), [spell(0)], [])
    with pytest.raises(ValueError, match="plain Verilog name"):
        write(tmp_path, LoopbackParams(), [spell(0)], [spell(0).data], top="a; b")
