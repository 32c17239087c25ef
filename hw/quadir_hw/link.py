"""The contract between the host and whatever carries packets to a kernel."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray


class LinkError(RuntimeError):
    """The link, or the design behind it, did not deliver a valid reply."""


class Request(NamedTuple):
    """One request packet, and the most bytes that its reply can hold."""

    data: NDArray[np.uint8]
    reply_limit: int


class Reply(NamedTuple):
    """One reply packet.

    A link that can count clocks gives the one on which the request's first beat went in and the
    one on which the reply's last beat came out, both since the link was opened.
    """

    data: NDArray[np.uint8]
    first_cycle: int | None = None
    last_cycle: int | None = None


class Link(ABC):
    """Moves packets to and from one design, and knows no kernel.

    The design keeps its state, such as loaded tables, from one `exchange` to the next.
    """

    @abstractmethod
    def exchange(self, requests: Iterable[Request]) -> Iterator[Reply]:
        """Yield one reply per request, in order, with several requests in flight."""

    @abstractmethod
    def close(self) -> None:
        """Release the design. Safe to call twice."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
