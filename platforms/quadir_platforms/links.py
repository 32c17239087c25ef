"""Host links of the four platforms in Guo and Luk's paper (Table I), and the rates they allow."""

PAPER_LINKS = {  # bytes per second
    "Alpha Data 7V3": 9.2e9,
    "Amazon F1": 8.0e9,
    "Arria 10 GX": 5.1e9,
    "DE5-Net": 2.9e9,
}


def rows_per_second(link_rate: float, bytes_in: float, bytes_out: float) -> float:
    """The rate that a full-duplex link allows: its busier direction sets the limit."""
    return link_rate / max(bytes_in, bytes_out)
