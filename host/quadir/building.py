"""Runs a project's tools where they are installed, and keeps what they made, by content."""

import json
import shutil
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from quadir import progress
from quadir.outputs import atomic_folder, write_json, write_texts
from quadir_hw.cache import cache_dir, cached_folder
from quadir_platforms.flows import Project, Report
from quadir_sim import tools

LOG, REPORT = "build.log", "report.json"
TIMEOUT_SECONDS = 48 * 3600

_RESULT = "result.json"
_CACHE_VERSION = "1"


@dataclass(frozen=True)
class Build:
    """`report` is `None` if the tools were not run, and `missing` names any that are absent."""

    report: Report | None = None
    missing: tuple[str, ...] = ()
    cached: bool = False


def build_project(project: Project, folder: Path, *, run_tools: bool = True) -> Build:
    """Write the project into `folder` and, if its tools are on the PATH, build it there."""
    if folder.is_file():
        raise ValueError(f"{folder} is a file; name a folder to write to")
    try:
        with FileLock(folder / ".lock", blocking=False):
            _write_project(project, folder)
            missing = tuple(tool for tool in project.tools if not tools.find(tool))
            if missing or not run_tools or project.read_report is None:
                return Build(missing=missing)
            (folder / project.product).unlink(missing_ok=True)
            return _build(project, folder)
    except Timeout:
        raise RuntimeError(f"another build is using {folder}; choose another folder") from None


def _write_project(project: Project, folder: Path) -> None:
    present = [name for name in project.files if (folder / name).is_file()]
    if len(present) < len(project.files):
        for name in project.work_folders:
            if (folder / name).exists():
                raise ValueError(f"the tools would delete {folder / name}; choose another folder")
    # An older design's results must not pass for this one's. Its own may have taken hours.
    kept = [
        name for name in present if (folder / name).read_bytes() == project.files[name].encode()
    ]
    if len(kept) < len(project.files):
        (folder / project.product).unlink(missing_ok=True)
    (folder / REPORT).unlink(missing_ok=True)
    with atomic_folder(folder, "build") as scratch:
        write_texts(scratch, project.files)


def program_board(project: Project, folder: Path) -> None:
    """Load a finished build, and for a card check that it answers."""
    progress.step("Loading the board")
    if project.program:
        _run(project.program, folder, folder / "program.log")
    else:
        from quadir.devices import open_device

        open_device(f"fpga:{folder / project.product}").close()


def _build(project: Project, folder: Path) -> Build:
    ran = False

    def build(kept: Path) -> None:
        nonlocal ran
        ran = True
        prepare_webassembly(project.tools)
        progress.step(f"Running {', '.join(project.tools)}, with a log in {folder / LOG}")
        before = _files(project, folder)
        _run(project.command, folder, folder / LOG)
        if not (folder / project.product).exists():
            raise tools.ToolError(f"the tools made no {project.product}; see {folder / LOG}")
        assert project.read_report
        write_json(kept / _RESULT, asdict(project.read_report(folder)))
        for file, _ in _files(project, folder).items() - before.items():
            copy = kept / "files" / file.relative_to(folder)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)

    # The reader's settings, such as the clock to meet, decide the result too.
    settings = repr(getattr(project.read_report, "keywords", ""))
    inputs = [_CACHE_VERSION, settings, *project.command, *map(tools.identity, project.tools)]
    kept = cached_folder("builds", [*inputs, json.dumps(project.files, sort_keys=True)], build)
    if not ran:
        with atomic_folder(folder) as scratch:
            shutil.copytree(kept / "files", scratch, dirs_exist_ok=True)
    return Build(Report(**json.loads((kept / _RESULT).read_text("utf-8"))), cached=not ran)


def _files(project: Project, folder: Path) -> dict[Path, int]:
    """When each file worth keeping was written. The tools' own folders take gigabytes."""
    inner = (folder / Path(project.product).parts[0]).rglob("*")
    return {file: file.stat().st_mtime_ns for file in (*folder.iterdir(), *inner) if file.is_file()}


def prepare_webassembly(programs: Sequence[str]) -> None:
    """Each YoWASP tool compiles itself once. Two first runs would overwrite each other's code."""
    for program in programs:
        if program.startswith("yowasp-"):

            def prepare(_: Path, program: str = program) -> None:
                progress.step(f"Preparing {program}, which can take two minutes the first time")
                with FileLock(cache_dir() / "yosys.lock"):
                    tools.run([program, "--version"])

            cached_folder("yowasp", [tools.identity(program)], prepare)


def _run(command: Sequence[str], folder: Path, log: Path) -> None:
    """Run a program that must succeed, showing the latest line of its log as it goes."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    with (
        log.open("w") as written,
        log.open(errors="replace") as read,
        tools.started(command, cwd=folder, stdout=written) as process,
        progress.bar("Building") as bar,
    ):
        bar.bar_format = "{elapsed} {desc}"
        while process.returncode is None:
            if time.monotonic() > deadline:
                raise tools.ToolError(f"the tools did not finish in {TIMEOUT_SECONDS} s; see {log}")
            with suppress(subprocess.TimeoutExpired):
                process.wait(1)
            if lines := read.read().split("\n")[:-1]:
                bar.set_description_str(lines[-1].strip()[:70], refresh=False)
            bar.update()
    if process.returncode:
        cause = _cause(log.read_text(errors="replace"))
        raise tools.ToolError(
            f"the tools failed with status {process.returncode}: {cause}; see {log}"
        )


def _cause(log: str) -> str:
    """Vendors' logs say "0 errors" often, so look for a line that starts by reporting one."""
    lines = log.strip().splitlines() or ["no output"]
    return next((line for line in lines if line.lower().startswith("error")), lines[-1]).strip()
