"""Where an OpenCL call's time went."""

from typing import Any

_KEPT_EVENTS = 192


class Stages(dict[str, float]):
    """The seconds of each stage, and when the first events ran."""

    def __init__(self) -> None:
        super().__init__()
        self._events: list[tuple[str, int, int]] = []

    def __missing__(self, stage: str) -> float:
        return 0.0

    def add_event(self, stage: str, start_ns: int, end_ns: int) -> None:
        self[stage] += (end_ns - start_ns) * 1e-9
        if len(self._events) < _KEPT_EVENTS:
            self._events.append((stage, start_ns, end_ns))

    def timeline(self) -> list[dict[str, Any]]:
        """Each event's stage, start and end, in seconds from the first start."""
        origin = min((start for _, start, _ in self._events), default=0)
        return [
            {"stage": stage, "start": (start - origin) * 1e-9, "end": (end - origin) * 1e-9}
            for stage, start, end in self._events
        ]
