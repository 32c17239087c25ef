"""Integer jobs on gateware, over any link."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from quadir.devices.base import Device
from quadir.devices.loaded import LoadedMatrix
from quadir.devices.passes import plan_passes, suited_params
from quadir_hw.catalogue import identify
from quadir_hw.kernel import PORT_WIDTHS, KernelParams
from quadir_hw.link import Link, LinkError, Reply, Request
from quadir_hw.packet import make_request
from quadir_hw.reconstruct import packets as reconstruct_packets
from quadir_hw.reconstruct.job import ReconstructJob
from quadir_hw.reconstruct.params import ReconstructParams
from quadir_hw.spmv.job import IntegerMatrix
from quadir_hw.weighted_sum import packets as weighted_sum_packets
from quadir_hw.weighted_sum.job import WeightedSumJob
from quadir_hw.weighted_sum.params import WeightedSumParams
from quadir_sim.links import open_link
from quadir_sim.links.base import LinkOptions
from quadir_sim.tools import require_tools

Params = TypeVar("Params", bound=KernelParams)

# Simulators that stay open, so that alternating between a few kernels restarts none.
_OPEN_LINKS = 4


class GatewareDevice(Device):
    """A kernel behind a link, which the device closes when it is closed.

    `open_link(params)` opens a link to a design: to the fixed `params` if given, or else to those
    that suit each job. The design is asked what it is, and the job is fitted to its answer.
    """

    def __init__(
        self,
        name: str,
        open_link: Callable[[KernelParams], Link],
        *,
        params: KernelParams | None = None,
        port_bits: int = 512,
    ) -> None:
        if port_bits not in PORT_WIDTHS:
            raise ValueError(f"port_bits must be one of {PORT_WIDTHS}, got {port_bits}")
        super().__init__(name)
        self.port_bits = port_bits if params is None else params.port_bits
        self.params = self._fixed = params
        self._open_link = open_link
        # In order of use, so the last is the current one.
        self._links: dict[KernelParams, tuple[Link, KernelParams]] = {}

    def adopt(self, link: Link) -> None:
        """Run every job on the design behind `link`, as for a board that is already loaded."""
        self._link, params = _identified(link)
        self.params = self._fixed = params
        self.port_bits = params.port_bits
        self._links[params] = link, params

    def frame_rows(
        self, command: int, codes: NDArray, *, arguments: Sequence[int], result_bytes: int
    ) -> Request:
        """The request that carries a run of rows."""
        return make_request(command, codes, arguments=arguments, result_bytes=result_bytes)

    def kernel_for(self, suited: Params) -> Params:
        """Turn to the kernel that will run a job which `suited` fits, and say what it is."""
        wanted = self._fixed or suited
        opened = self._links.pop(wanted) if wanted in self._links else self._open(wanted)
        self._links[wanted] = opened
        if len(self._links) > _OPEN_LINKS:
            self._links.pop(next(iter(self._links)))[0].close()
        self._link, self.params = opened
        if not isinstance(self.params, type(suited)):
            raise ValueError(
                f"the {self.name} device holds the {self.params.kernel} kernel, "
                f"but this job needs {suited.kernel}"
            )
        return self.params

    def exchange(self, requests: Iterable[Request], table_requests: int = 0) -> Iterator[Reply]:
        """Replies from the current kernel, with bytes and cycles added to `last_run`.

        The first `table_requests` requests count as table loading.
        """
        run = self.last_run
        run.passes += 1

        def counted() -> Iterator[Request]:
            for request in requests:
                run.bytes_in += request.data.nbytes
                yield request

        start = counted_to = None
        for index, reply in enumerate(self._replies(counted())):
            run.bytes_out += reply.data.nbytes
            if reply.first_cycle is not None and reply.last_cycle is not None:
                if start is None or counted_to is None:
                    start = counted_to = reply.first_cycle
                if index == table_requests:
                    run.table_cycles = (run.table_cycles or 0) + reply.first_cycle - start
                run.cycles = (run.cycles or 0) + reply.last_cycle + 1 - counted_to
                counted_to = reply.last_cycle + 1
            yield reply

    def close(self) -> None:
        with self._turn:
            super().close()
            while self._links:
                self._close_current()

    def _open(self, wanted: KernelParams) -> tuple[Link, KernelParams]:
        return _identified(self._open_link(wanted))

    def _replies(self, requests: Iterable[Request]) -> Iterator[Reply]:
        try:
            yield from self._link.exchange(requests)
        except (LinkError, KeyboardInterrupt):
            # The design's state is unknown, so the next call starts afresh.
            self._close_current()
            raise

    def _close_current(self) -> None:
        _, (link, _) = self._links.popitem()
        link.close()

    def load_matrix(self, matrix: IntegerMatrix, format: str = "auto") -> LoadedMatrix:
        from quadir.devices.spmv import GatewareMatrix

        return GatewareMatrix(self, matrix, format)

    def _weighted_sum(self, job: WeightedSumJob) -> NDArray[np.int64]:
        params = self.kernel_for(suited_params(job, self.port_bits))
        if job.vectors <= params.vectors and job.table_bits <= params.table_bits:
            return self._one_pass(params, job)
        total = np.zeros((len(job.codes), len(job.tables)), np.int64)
        for part in plan_passes(params, job):
            part.add(self._one_pass(params, part.job), total)
        return total

    def _one_pass(self, params: WeightedSumParams, job: WeightedSumJob) -> NDArray[np.int64]:
        params.require_fit(job)
        requests = weighted_sum_packets.pack(params, job, self.frame_rows)
        return weighted_sum_packets.unpack(params, job, self.exchange(requests, table_requests=1))

    def _reconstruct(self, job: ReconstructJob) -> NDArray[np.int32]:
        params = self.kernel_for(ReconstructParams.for_job(job, port_bits=self.port_bits))
        params.require_fit(job)
        requests = reconstruct_packets.pack(params, job, self.frame_rows)
        replies = self.exchange(requests, table_requests=1)
        return reconstruct_packets.unpack(params, job, replies)


def _identified(link: Link) -> tuple[Link, KernelParams]:
    try:
        return link, identify(link)
    except BaseException:
        link.close()
        raise


def simulated_device(
    simulator: str, *, params: KernelParams | None = None, port_bits: int = 512, **options: Any
) -> GatewareDevice:
    """Generated gateware on a simulator: a kernel to suit each job, or else the fixed `params`.

    The other options (`stall`, `gap`, `seed`, `waves`) go to the simulator's link.
    """
    require_tools(simulator)
    LinkOptions(**options)  # refuses a bad option now, and not at the first job
    opener = partial(open_link, simulator, **options)
    return GatewareDevice(simulator, opener, params=params, port_bits=port_bits)
