"""Filling in a project's files, and reading figures out of a tool's reports."""

import re
from importlib import resources
from pathlib import Path

from quadir_platforms.flows import ReportError


def template(name: str, **values: object) -> str:
    """A file of `templates/`, with each `@NAME@` replaced by its value."""
    text = resources.files(__package__).joinpath("templates", name).read_text(encoding="utf-8")
    return re.sub(r"@([A-Z_]+)@", lambda match: str(values[match[1].lower()]), text)


def plain_name(what: str, text: str) -> str:
    """`text`, which a user's board may supply, if Tcl and the vendors' files take it as a word."""
    if not re.fullmatch(r"\w[\w.-]*", text, re.ASCII):
        raise ValueError(f"a board's {what} must be letters, digits, '.', '_' or '-', got {text!r}")
    return text


class ReportFile:
    """The newest file under `folder` that matches `pattern`."""

    def __init__(self, folder: Path, pattern: str) -> None:
        found = list(folder.glob(pattern))
        if not found:
            raise ReportError(f"the tools left no report {pattern} in {folder}")
        self.path = max(found, key=lambda path: path.stat().st_mtime)
        self.text = self.path.read_text(encoding="utf-8", errors="replace")

    def figures(self, what: str, pattern: str) -> list[float]:
        """The numbers that the pattern's groups catch, where it first matches."""
        if not (match := re.search(pattern, self.text, re.MULTILINE)):
            raise ReportError(f"{self.path} does not give {what}")
        return [float(group.replace(",", "")) for group in match.groups()]

    def figure(self, what: str, pattern: str) -> float:
        return self.figures(what, pattern)[0]
