"""Where selectors are kept: those that ship, and those that a user has adapted to a device."""

from __future__ import annotations

import functools
import hashlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import platformdirs

from quadir.selection.models import KINDS, SUFFIX, Selector, is_installed, load_selector

if TYPE_CHECKING:
    from quadir.devices.base import Device

SHIPPED = Path(__file__).with_name("trained")
DEFAULT_KIND = "features"


def find_selector(
    model: str | os.PathLike[str] | None, device: Device | str | None
) -> tuple[Selector, str]:
    """The selector, and a name for it. A device that is given must exist."""
    adapted = _adapted_to(device) if model is None or device is not None else None
    if model is None and adapted:
        try:
            return _loaded(adapted), "the adapted selector"
        except ValueError as error:
            raise ValueError(f"{error}; `quadir select adapt --reset` removes it") from None
    model = model or DEFAULT_KIND
    if model in KINDS:
        return _loaded(SHIPPED / f"{model}{SUFFIX}"), f"the shipped {model} selector"
    if not Path(model).is_file():
        raise ValueError(f"model must be {', '.join(KINDS)} or a selector's file, got {model!r}")
    return _loaded(Path(model)), str(model)


def selectors_in(folder: Path, kinds: Sequence[str] | None = None) -> dict[str, Selector]:
    """These kinds from a folder that training wrote; by default, all there that can run here."""
    paths = {kind: folder / f"{kind}{SUFFIX}" for kind in kinds or KINDS}
    found = {
        kind: _loaded(path)
        for kind, path in paths.items()
        if kinds or (path.exists() and is_installed(kind))
    }
    if not found:
        raise ValueError(f"{folder} holds no selector; make some with `quadir select train`")
    return found


def describe_device(device: Device | str) -> str:
    """An OpenCL device's hardware and runtime."""
    name = device if isinstance(device, str) else getattr(device, "name", repr(device))
    if name.partition(":")[0] != "opencl":
        raise ValueError(
            f"formats are learned for OpenCL devices only, not {name}; "
            "on gateware, an exact cycle model picks"
        )
    if not isinstance(device, str):
        return device.description  # type: ignore[attr-defined]
    from quadir.devices.opencl.runtime import describe, find_device

    return describe(find_device(name))


def adapted_path(description: str) -> Path:
    return _adapted_folder() / (hashlib.sha256(description.encode()).hexdigest()[:16] + SUFFIX)


def _adapted_folder() -> Path:
    return platformdirs.user_data_path("quadir") / "selectors"


def _adapted_to(device: Device | str | None) -> Path | None:
    # Until something is adapted, an answer needs no OpenCL runtime.
    if device is None and not any(_adapted_folder().glob(f"[!.]*{SUFFIX}")):
        return None
    path = adapted_path(describe_device(device or "opencl"))
    return path if path.exists() else None


def _loaded(path: Path) -> Selector:
    status = path.stat()
    return _cached(path, status.st_ino, status.st_mtime_ns)


@functools.lru_cache(maxsize=8)
def _cached(path: Path, *version: int) -> Selector:
    return load_selector(path)
