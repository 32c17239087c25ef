"""A card whose kernel never starts, on either vendor's runtime."""

import pyopencl as cl
import pytest

from quadir.devices.fpga.link import CardLink
from quadir_hw.link import LinkError
from tests.sim.loopback import random_requests


def check_overlap_and_timeout(binary, monkeypatch):
    """Two more packets are queued behind the first, and then the link gives up."""
    real_launch, gates, launches = cl.enqueue_nd_range_kernel, [], []

    def held(queue, *arguments, wait_for):
        gates.append(cl.UserEvent(queue.context))
        launches.append(real_launch(queue, *arguments, wait_for=[*wait_for, gates[-1]]))
        return launches[-1]

    monkeypatch.setattr(cl, "enqueue_nd_range_kernel", held)
    with CardLink(binary, timeout=0.2) as link:
        with pytest.raises(LinkError, match=r"did not answer in 0\.2 s"):
            list(link.exchange(random_requests(0, [1] * 5)))
        with pytest.raises(LinkError, match="has stopped answering"):
            list(link.exchange(random_requests(0, [1])))
    assert len(launches) == 3
    for gate in gates:
        gate.set_status(cl.command_execution_status.COMPLETE)
    for launch in launches:
        launch.command_queue.finish()
