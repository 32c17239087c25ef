"""One check as JUnit XML, which CI servers read."""

import re
from pathlib import Path
from xml.etree import ElementTree

from quadir.outputs import atomic_path

# XML cannot hold these even escaped, and simulators' output may have them.
_FORBIDDEN = re.compile("[\\x00-\\x08\\x0b\\x0c\\x0e-\\x1f\\ud800-\\udfff]")


def write_junit(path: Path, name: str, seconds: float, output: str, failure: str | None) -> None:
    suites = ElementTree.Element("testsuites")
    counts = {"name": "quadir", "tests": "1", "failures": str(int(failure is not None))}
    suite = ElementTree.SubElement(suites, "testsuite", counts)
    case = ElementTree.SubElement(
        suite, "testcase", classname="quadir", name=name, time=f"{seconds:.3f}"
    )
    if failure is not None:
        ElementTree.SubElement(case, "failure", message=failure)
    ElementTree.SubElement(case, "system-out").text = output
    text = ElementTree.tostring(suites, encoding="unicode")
    with atomic_path(path) as scratch:
        scratch.write_text(_FORBIDDEN.sub("?", text), encoding="utf-8")
