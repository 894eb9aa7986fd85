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
  test-and-gate:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0 # the gate builds the baseline commit
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip

      - name: Install the tools that check exported circuits and count instructions
        run: sudo apt-get update -qq && sudo apt-get install -y -qq berkeley-abc iverilog valgrind

      - name: Test
        run: make test
        env:
          OPTIDYNO_REQUIRE_BROWSER: "1"

      - name: Gate
        if: ${{ !cancelled() }}
        run: |
          mkdir -p build/gate
          make gate ARGS="--markdown build/gate/summary.md --junit build/gate/junit.xml --json build/gate/report.json"

      - name: Write the job summary
        if: ${{ !cancelled() && hashFiles('build/gate/summary.md') != '' }}
        run: cat build/gate/summary.md >> "$GITHUB_STEP_SUMMARY"

      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: gate
          path: build/gate

  # The same tests, without the linters and the gate.
  newer-pythons:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        python: ["3.12", "3.13", "3.14"]
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: sudo apt-get update -qq && sudo apt-get install -y -qq berkeley-abc iverilog valgrind
      - run: make .venv/with-dev
      - run: .venv/bin/pytest -n auto

  # On the base install, the tests that need no shell, POSIX signal or Debian tool.
  other-systems:
    runs-on: ${{ matrix.system }}
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        system: [windows-latest, macos-latest, ubuntu-24.04-arm]
        python: ["3.11", "3.14"]
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: python -m pip install -e . hypothesis pandas pytest pytest-xdist
      - run: >-
          python -m pytest -n auto
          tests/portability tests/core tests/released/test_stored.py tests/contract/test_parity.py
          tests/compiler/test_meaning.py tests/compiler/test_splitting.py
          tests/compiler/test_types.py tests/compiler/test_vector_math.py
          tests/compiler/library/test_special.py tests/de/test_team.py tests/de/test_workers.py
          tests/nemo/test_log.py tests/nemo/test_online.py tests/nemo/test_optimizer.py
          tests/nemo/test_timeouts.py

  # The action, as another project would use it. The first job holds the full gate.
  action:
    if: ${{ github.event_name == 'pull_request' }}
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 2
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
      - run: pip install -e ".[gate]"
      - uses: ./
        with:
          args: -k short_runs.Cpu --max-seconds 120

  install:
    runs-on: ${{ matrix.system }}
    timeout-minutes: 20
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-latest, windows-latest, macos-latest, ubuntu-24.04-arm]
        python: ["3.11", "3.14"]
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - name: From a wheel
        run: python -m tools.check_install
      - name: From the git URL
        run: python -m tools.check_install --git
