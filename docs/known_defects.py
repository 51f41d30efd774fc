"""Print the page of known defects: python docs/known_defects.py > docs/known-defects.md"""

import textwrap
from itertools import groupby

from conformance.analysis.defects import known_defects
from conformance.support.yamlio import dump_yaml

print("""\
# Known defects

These are faults of today's libraries. They are recorded as data in
[conformance/analysis/known_defects/](../conformance/analysis/known_defects), from which this page
is made.

```sh
conformance defects                                 # list them
conformance defects ndimage-wide-reflect > bug.py   # a script that needs only NumPy and the library
```

A cell is put down to a known defect only if all of these hold for each of its calls that failed:

- The problem meets the defect's condition.
- The call fails in the defect's way, its [symptom](../conformance/analysis/symptoms.py). Where the
  wrong values can be computed, they must match. Where they are stray memory, only the outputs that
  the defect can reach may be wrong.
- One of the defect's examples fails in that way too, in the same environment. They are run when a
  cell first needs the excuse, so the versions and processors below decide nothing.

Such a cell keeps its verdict and stays in the report. It passes the gate on a shipped case only: if
your own case meets a defect, it fails with the explanation.""")

by_library = sorted(known_defects().values(), key=lambda defect: defect.library)
for library, defects in groupby(by_library, key=lambda defect: defect.library):
    print(f"\n## {library}")
    for defect in defects:
        seen = f"Seen on {' and '.join(f'`{name}`' for name in defect.backends)}"
        seen += f", in versions `{defect.versions}`{f', with {defect.needs}' * bool(defect.needs)}."
        symptoms = [*defect.symptoms, *["error"] * bool(defect.raises)]
        seen += f" Symptom: {' or '.join(f'`{name}`' for name in symptoms)}."
        text = textwrap.fill(f"{defect.reason} {seen}", 100, break_on_hyphens=False)
        print(f"\n### {defect.id}\n\n{text}\n")
        print(f"```yaml\n{dump_yaml(defect.examples)}```")
