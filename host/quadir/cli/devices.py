"""`quadir devices`."""

import argparse

from quadir.cli.outcome import Outcome
from quadir.devices.listing import list_devices


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pass


def run(args: argparse.Namespace) -> Outcome:
    devices = list_devices()
    lines = [
        (device.name, device.description if device.available else f"missing: {device.description}")
        for device in devices
    ]
    return Outcome({"devices": [device._asdict() for device in devices]}, lines)
