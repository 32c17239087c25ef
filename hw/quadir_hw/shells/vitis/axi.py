"""AXI signals, under their standard names and seen from the master."""

from amaranth.lib.wiring import Flow, In, Member, Out, Signature

ADDRESS_BITS = 64
CONTROL_ADDRESS_BITS = 12
INCREMENTING = 1
BUFFERABLE_AND_MODIFIABLE = 3


def lite() -> Signature:
    return Signature(
        _channel("AW", Out, ADDR=Out(CONTROL_ADDRESS_BITS))
        | _channel("W", Out, DATA=Out(32), STRB=Out(4))
        | _channel("B", In, RESP=In(2))
        | _channel("AR", Out, ADDR=Out(CONTROL_ADDRESS_BITS))
        | _channel("R", In, DATA=In(32), RESP=In(2))
    )


def reading(bits: int) -> Signature:
    return Signature(
        _channel("AR", Out, **_burst(bits))
        | _channel("R", In, ID=In(1), DATA=In(bits), RESP=In(2), LAST=In(1))
    )


def writing(bits: int) -> Signature:
    return Signature(
        _channel("AW", Out, **_burst(bits))
        | _channel("W", Out, DATA=Out(bits), STRB=Out(bits // 8, init=2 ** (bits // 8) - 1))
        | {"WLAST": Out(1)}
        | _channel("B", In, ID=In(1), RESP=In(2))
    )


def beat_shift(bits: int) -> int:
    """How many low bits of an address lie within one beat."""
    return (bits // 8).bit_length() - 1


def _burst(bits: int) -> dict[str, Member]:
    """All but the address and the length keep their initial values."""
    return {
        "ID": Out(1),
        "ADDR": Out(ADDRESS_BITS),
        "LEN": Out(8),
        "SIZE": Out(3, init=beat_shift(bits)),
        "BURST": Out(2, init=INCREMENTING),
        "LOCK": Out(1),
        "CACHE": Out(4, init=BUFFERABLE_AND_MODIFIABLE),
        "PROT": Out(3),
        "QOS": Out(4),
        "REGION": Out(4),
    }


def _channel(prefix: str, flow: Flow, **members: Member) -> dict[str, Member]:
    forward, backward = (Out, In) if flow is Out else (In, Out)
    members |= {"VALID": forward(1), "READY": backward(1)}
    return {prefix + name: member for name, member in members.items()}
