"""Print the page of known defects: python docs/known_defects.py > docs/known-defects.md"""

import textwrap
from itertools import groupby

from conformance.gate.defects import known_defects
from conformance.yamlio import dump_yaml

print("""\
# Known defects

Each was confirmed in a fresh process by a stand-alone script, and is recorded as data in
[conformance/gate/known_defects/](../conformance/gate/known_defects), from which this page is made.

A cell that meets one keeps its verdict and stays in the report. It passes the gate on a shipped
case only: if your own case meets one, it fails with the explanation. A range of versions starts
at the oldest in which the defect was seen, and ends only once a release is known to mend it.""")

by_library = sorted(known_defects(), key=lambda defect: defect.library)
for library, defects in groupby(by_library, key=lambda defect: defect.library):
    print(f"\n## {library}")
    for defect in defects:
        needs = [f"versions `{defect.versions}`", *[f"`{k}={v}`" for k, v in defect.facts.items()]]
        needs += [
            f"a CPU {'without' if flag[0] == '!' else 'with'} `{flag.lstrip('!')}`"
            for flag in defect.cpu
        ]
        scope = f"Affects {', '.join(defect.backends)}; {', '.join(needs)}."
        text = textwrap.fill(f"{defect.reason} {scope}", 100, break_on_hyphens=False)
        print(f"\n### {defect.id}\n\n{text}\n")
        print(f"```yaml\n{dump_yaml(defect.example)}```")
