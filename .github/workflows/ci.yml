name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: npm ci && npm run lint
      - run: pip install -c constraints/pinned.txt tox
      - run: tox -e check

  plan:
    runs-on: ubuntu-latest
    outputs:
      environments: ${{ steps.list.outputs.environments }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install -c constraints/pinned.txt tox
      - id: list
        name: Read the matrix from tox.ini
        shell: bash
        run: |
          names=$(tox list -d --no-desc | grep -vx merge | jq -Rnc '[inputs]')
          echo "environments=$names" >> "$GITHUB_OUTPUT"

  matrix:
    needs: plan
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        environment: ${{ fromJSON(needs.plan.outputs.environments) }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          # The last is the default.
          python-version: |
            3.13
            3.12
            3.11
      - run: pip install -c constraints/pinned.txt tox
      - run: tox -e "$ENVIRONMENT"
        env:
          ENVIRONMENT: ${{ matrix.environment }}
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.environment }}
          path: reports/matrix/${{ matrix.environment }}/results.json
          overwrite: true

  report:
    needs: matrix
    # It runs after a failure too: an environment that left no results makes it fail.
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/download-artifact@v4
        with:
          path: reports/matrix
      - run: pip install -c constraints/pinned.txt tox
      - run: tox -e merge
      - if: ${{ !cancelled() && hashFiles('reports/summary.md') != '' }}
        run: cat reports/summary.md >> "$GITHUB_STEP_SUMMARY"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: report
          path: |
            reports/index.html
            reports/results.json
            reports/junit.xml
          overwrite: true
