# Not yet run: actionlint accepts this workflow, and no runner has run it. docs/ci.md explains each job.
name: scenarios

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 4 * * 1"
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

env:
  GPUREPRO_CACHE: ~/.cache/gpurepro
  # Ubuntu 24.04 forbids unprivileged user namespaces, in containers too.
  ALLOW_USER_NAMESPACES: kernel.apparmor_restrict_unprivileged_userns=0
  # The CodeFlare SDK is run on exactly this Python, which the runner does not have on its PATH.
  CODEFLARE_PYTHON: "3.11"

jobs:
  lint:
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v6
      - run: ./nox -s lint

  tests:
    runs-on: ubuntu-24.04
    timeout-minutes: 75
    env:
      GPUREPRO_TEST_BACKENDS: kwok,container
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ env.CODEFLARE_PYTHON }}
      - uses: actions/cache@v5
        with:
          path: ${{ env.GPUREPRO_CACHE }}
          key: tests-${{ hashFiles('clusters/**', 'harness/gpurepro/artifacts/tools.py', 'pyproject.toml') }}
          restore-keys: tests-
      - run: sudo sysctl -w "$ALLOW_USER_NAMESPACES"
      - run: ./nox -s scenarios -- kueue lws gpu-node --backend kwok --out "$RUNNER_TEMP/results"
      # With GPUREPRO_RESULTS, tests/diagnose/test_evidence.py diagnoses what those scenarios left.
      - if: ${{ !cancelled() }}
        run: GPUREPRO_RESULTS="$RUNNER_TEMP/results" ./nox -s tests

  # JobSet, KubeRay and Kubeflow are fetched only here.
  long:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        include:
          - {part: operators, tests: tests/operators}
          - {part: others, tests: --ignore tests/operators}
    steps:
      - uses: actions/checkout@v6
      - uses: actions/cache@v5
        with:
          path: ${{ env.GPUREPRO_CACHE }}
          key: long-${{ matrix.part }}-${{ hashFiles('clusters/**', 'harness/gpurepro/addons/*/install.py', 'tests/**') }}
          restore-keys: long-${{ matrix.part }}-
      - run: sudo sysctl -w "$ALLOW_USER_NAMESPACES"
      - run: ./nox -s long -- ${{ matrix.tests }}

  # One download a version, which its shards share.
  fetch:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        kubernetes: ["1.32", "1.33", "1.34"]
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ env.CODEFLARE_PYTHON }}
      - uses: actions/cache@v5
        with:
          path: ${{ env.GPUREPRO_CACHE }}
          key: artifacts-${{ matrix.kubernetes }}-${{ hashFiles('clusters/**', 'scenarios/**', 'harness/**') }}
          restore-keys: artifacts-${{ matrix.kubernetes }}-
      - run: pipx install .
      - run: gpurepro cache fetch --backend kwok --set kubernetes=${{ matrix.kubernetes }}
      - run: gpurepro cache prune

  scenarios:
    needs: fetch
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        kubernetes: ["1.32", "1.33", "1.34"]
        shard: [1, 2, 3]
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ env.CODEFLARE_PYTHON }}
      - uses: actions/cache/restore@v5
        with:
          path: ${{ env.GPUREPRO_CACHE }}
          key: artifacts-${{ matrix.kubernetes }}-${{ hashFiles('clusters/**', 'scenarios/**', 'harness/**') }}
          restore-keys: artifacts-${{ matrix.kubernetes }}-
      - run: sudo sysctl -w "$ALLOW_USER_NAMESPACES"
      - run: >-
          ./nox -s scenarios -- --backend kwok --out out
          --set kubernetes=${{ matrix.kubernetes }} --shard ${{ matrix.shard }}/3
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: results-${{ matrix.kubernetes }}-${{ matrix.shard }}
          path: out
          overwrite: true

  kind:
    name: kind (not yet run)
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
      - run: ./nox -s scenarios -- --backend kind --out out -n 1 kueue/quota-in-use kueue/missing-flavor lws/name-too-long
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: results-kind
          path: out
          overwrite: true
      - name: Conformance
        if: ${{ !cancelled() }}
        env:
          GPUREPRO_TEST_BACKENDS: kind
        run: |
          python3 -m venv "$RUNNER_TEMP/venv"
          "$RUNNER_TEMP/venv/bin/pip" install '.[dev]'
          "$RUNNER_TEMP/venv/bin/pytest" tests/backends/test_conformance.py

  # These need releases that only the `release` source has, so a skip must fail.
  strict:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
      - uses: actions/cache@v5
        with:
          path: ${{ env.GPUREPRO_CACHE }}
          key: strict-${{ hashFiles('clusters/**', 'scenarios/**', 'harness/**') }}
          restore-keys: strict-
      - run: sudo sysctl -w "$ALLOW_USER_NAMESPACES"
      - run: >-
          ./nox -s scenarios -- --backend kwok --out out --strict
          yunikorn lws/hash-name-rejected lws/gang-rejected lws/gang-objects-not-created lws/gang-pending
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: results-strict
          path: out
          overwrite: true

  report:
    needs: [scenarios, kind, strict]
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v6
      - uses: actions/download-artifact@v8
        with:
          pattern: results-*
          path: parts
      - run: pipx install .
      - run: gpurepro report parts/* --out report
      - if: ${{ !cancelled() }}
        run: cat report/summary.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: report
          path: report
          overwrite: true
      - name: A job that left no results is not a pass
        if: ${{ contains(needs.*.result, 'failure') || contains(needs.*.result, 'cancelled') }}
        run: exit 1
