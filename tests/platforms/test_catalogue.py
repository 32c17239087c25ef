import pytest

from quadir_platforms.catalogue import ALIASES, find_board, list_boards
from quadir_platforms.links import PAPER_LINKS

OWN_CLASS = """
from amaranth_boards.de0_cv import DE0CVPlatform
from amaranth_boards.resources import UARTResource

class Mine(DE0CVPlatform):
    resources = [*DE0CVPlatform.resources, UARTResource(0, rx="N16", tx="B16")]
"""
CARD = """
family = "xcup"
link_gb_per_second = 12.5
clock_mhz = 250
[resources]
luts = 100_000
dsps = 500
block_rams = 400
"""


def test_every_listed_board_is_found_by_its_name_and_says_how_far_it_is_checked():
    boards = list_boards()
    assert len({board.name for board in boards}) == len(boards)
    for board in boards:
        assert find_board(board.name) == board
        assert "no board" in board.checked or "no card" in board.checked
    assert set(ALIASES.values()) <= {board.name for board in boards}
    assert {b.title: b.link_rate for b in boards if b.title in PAPER_LINKS} == PAPER_LINKS


@pytest.mark.parametrize(
    ("name", "part", "family", "mhz"),
    [
        ("arty_a7", "xc7a35ticsg324-1L", "xc7", 100),
        ("Arty-A7-100", "xc7a100ticsg324-1L", "xc7", 100),
        ("amaranth_boards.kc705:KC705Platform", "xc7k325tffg900-2", "xc7", 156),
        ("Nexys 4", "xc7a100tcsg324-1", "xc7", 100),
        ("de10_nano", "5CSEBA6U23I7", "cyclonev", 50),
        ("de10_lite", "10M50DAF484C7G", "max10", 50),
        ("ulx3s", "LFE5U-85F-6BG381", "ecp5", 25),
        ("ecpix-5", "LFE5UM5G-85F-8BG554", "ecp5", 100),
        ("versa", "LFE5UM-45F-8BG381", "ecp5", 100),
        ("Alveo_U55C", "xcu55c-fsvh2892-2L-e", "xcup", 300),
    ],
)
def test_names_as_people_write_them(name, part, family, mhz):
    board = find_board(name)
    assert (board.part, board.family, board.clock_mhz) == (part, family, mhz)
    assert board.resources["luts"] > 20_000


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("arty_a8", "did you mean arty_a7"),
        ("de0_cv", "has no UART; subclass it"),
        ("no_such_module:Board", "cannot load the board no_such_module:Board"),
        ("pathlib:Path", "not an Amaranth platform"),
    ],
)
def test_a_bad_name_says_what_to_do(name, message):
    with pytest.raises(ValueError, match=message):
        find_board(name)


def test_a_class_in_the_current_folder(tmp_path, monkeypatch):
    (tmp_path / "my_own_board.py").write_text(OWN_CLASS)
    monkeypatch.chdir(tmp_path)
    board = find_board("my_own_board:Mine")
    assert (board.name, board.family, board.resources["block_rams"]) == ("mine", "cyclonev", 308)
    assert board.checked.startswith("your own board")


def read(folder, text, encoding="utf-8"):
    (folder / "my card.toml").write_text(text, encoding)
    return find_board(str(folder / "my card.toml"))


def test_a_board_file_stands_alone_or_changes_a_base(tmp_path):
    board = read(tmp_path, CARD.replace("\n", "\r\n"), "utf-8-sig")
    assert (board.name, board.link_rate, board.resources["dsps"]) == ("my_card", 12.5e9, 500)
    board = read(tmp_path, 'base = "alveo_u50"\nlink_gb_per_second = 3\n[resources]\ndsps = 7')
    assert (board.flow, board.link_rate) == ("vitis", 3e9)
    assert board.resources == find_board("alveo_u50").resources | {"dsps": 7}
    assert read(tmp_path, 'base = "arty_a7"\nbaud = 3e6').link_rate == 300_000


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "give family, link_gb_per_second, clock_mhz, resources"),
        ("family = ", "line 1|end of document"),
        ("clock = 5" + CARD, "unknown key 'clock'"),
        (CARD + "brams = 1", "unknown key 'brams'"),
        (CARD.replace("dsps = 500", ""), "give dsps under"),
        (CARD.replace("500", "-1"), "dsps must be a whole number"),
        (CARD.replace("250", "nan"), "clock_mhz must be a number above 0"),
        (CARD.replace("12.5", '"fast"'), "link_gb_per_second must be a number"),
        (CARD.replace("xcup", "versal"), "family must be one of"),
        ("format = 2" + CARD, "format must be one of 1"),
        ('name = "../x"' + CARD, "name must be letters"),
        ('base = "my card.toml"', "not another file"),
        ('base = "arty_a7"\nclock_mhz = 5', "clock_mhz comes from the class"),
        ('base = "alveo_u50"\nbaud = 5', "takes no baud rate"),
        ("#" * 70_000, "at most 65536 bytes"),
    ],
    ids=lambda value: value[:24].strip(),
)
def test_a_bad_board_file_names_itself_and_the_cause(tmp_path, text, message):
    with pytest.raises(ValueError, match=rf"my card\.toml: .*({message})"):
        read(tmp_path, text)
