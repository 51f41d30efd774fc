"""JUnit XML: a suite for each column, a test for each cell, and one test for the gate itself."""

import re
from xml.etree.ElementTree import Element, SubElement, tostring

from conformance.report.cells import diagnosis, headline, status_of, why_skipped
from conformance.report.extent import lone_shard
from conformance.results.schema import JUDGED, BackendRecord, CaseRecord, Cell, Results

# XML 1.0 has no way to write these, not even escaped.
_ILLEGAL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_COUNTED = {"failures": "failure", "errors": "error", "skipped": "skipped"}


def junit_xml(results: Results) -> bytes:
    cases = {case.id: case for case in results.cases}
    root = Element("testsuites", name="conformance")
    for backend in results.backends:
        suite = SubElement(root, "testsuite", name=backend.label)
        properties = SubElement(suite, "properties")
        for name, value in {"version": backend.version, **backend.facts}.items():
            SubElement(properties, "property", name=name, value=value)
        suite.extend([_test(c, cases[c.case], backend) for c in results.column(backend)])
    # A missing shard or a stale baseline fails no cell, and must still show as a failure.
    name = f"gate of {shard} alone" if (shard := lone_shard(results)) else "gate"
    gate = SubElement(SubElement(root, "testsuite", name="gate"), "testcase", name=name)
    gate.set("classname", "conformance")
    if not results.ok:
        failure = SubElement(gate, "failure", message=f"exit status {results.status}")
        failure.text = "\n".join(results.reasons)
    for element in root, *root:
        element.set("tests", str(len(list(element.iter("testcase")))))
        for attribute, tag in _COUNTED.items():
            element.set(attribute, str(len(list(element.iter(tag)))))
    del root.attrib["skipped"]  # JUnit's schema has this count for a suite, but not for the root.
    text = _ILLEGAL.sub("\N{REPLACEMENT CHARACTER}", tostring(root, encoding="unicode"))
    return f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n'.encode()


def _test(cell: Cell, case: CaseRecord, backend: BackendRecord) -> Element:
    test = Element("testcase", classname=backend.label, name=case.id)
    status = status_of(cell)
    if status == "failed":
        tag = "failure" if cell.verdict in JUDGED or cell.surprise else "error"
        SubElement(test, tag, message=headline(cell)).text = diagnosis(cell, case, backend)
    elif status != "passed":
        SubElement(test, "skipped", message=why_skipped(cell))
    return test
