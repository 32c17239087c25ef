"""Jobs on a board at the end of a serial cable."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from quadir.codecs.checks import check_integer
from quadir.devices.gateware import GatewareDevice
from quadir.devices.serial_link import SerialLink

MAX_REPEATS = 1000


class SerialDevice(GatewareDevice):
    """`serial:PORT` or `serial:PORT@BAUD`. The options are `SerialLink`'s.

    After a failure, the next call opens the port again.
    """

    _link: SerialLink

    def __init__(self, name: str, **options: Any) -> None:
        port, at, baud = name.partition(":")[2].partition("@")
        if not port or (at and not baud.isdecimal()):
            raise ValueError(f"expected serial:PORT or serial:PORT@BAUD, got {name!r}")
        if at:
            options["baud"] = int(baud)
        super().__init__(name, lambda _: SerialLink(port, **options))
        self.adopt(SerialLink(port, **options))

    @property
    def link(self) -> SerialLink:
        assert self.params is not None
        self.kernel_for(self.params)
        return self._link

    @contextmanager
    def replaying(self, repeats: int = 16) -> Iterator[None]:
        """Run each packet again from the board's memory, at full speed, for `last_run.cycles`.

        Packets of more than `link.memory_bytes` are neither replayed nor counted.
        """
        check_integer("repeats", repeats, 1, MAX_REPEATS)
        with self._turn:
            link = self.link
            link.repeats = repeats
            try:
                yield
            finally:
                link.repeats = 0
