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
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # the gate builds the baseline commit
          persist-credentials: false
      - uses: actions/setup-python@v5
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

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: gate
          path: build/gate

  # The action, as another project would use it. The job above holds the full gate.
  action:
    if: ${{ github.event_name == 'pull_request' }}
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
      - run: pip install -e ".[gate]"
      - uses: ./
        with:
          args: -k short_runs.Cpu --max-seconds 120

  install:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    strategy:
      matrix:
        python: ["3.11", "3.12", "3.13"]
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - name: From a wheel
        run: make check-install
      - name: From the git URL
        run: make check-install ARGS=--git
