# The cells that are known to fail or to be unsupported. `--update-baseline` rewrites this file.
# An update keeps an entry's `reason`, `link` and `flaky: true`, but no comments.
baseline: 1
paths:
- cases.yaml
backends:
- name: faulty.py:conv
  entries:
  - verdict: differs
    causes:
    - flip
    cases:
    - wide
  - verdict: differs
    causes:
    - precision
    cases:
    - column
    - strided
  - verdict: error
    cases:
    - double
  - verdict: unsupported
    because: takes no `pads` parameter
    cases:
    - padded
