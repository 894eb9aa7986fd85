name: optidyno gate
description: Fail a change that makes benchmarks worse, and keep one pull-request comment up to date.
branding:
  icon: activity
  color: blue

inputs:
  base:
    description: The commit to compare with. By default, what the pull request or the push starts from.
  args:
    description: More arguments for `optidyno gate`, quoted as in a shell. Nothing in them is expanded.
  python:
    description: The Python that has the project's dependencies. By default the active environment, .venv, or python3.
  working-directory:
    description: Where the gate runs.
    default: .
  fail-on:
    description: The verdicts that fail the step.
    default: regression, broken
  comment:
    description: Whether to comment on the pull request, true or false.
    default: "true"
  key:
    description: Gives this use of the action a comment of its own, as each job of a matrix needs.
  token:
    description: Writes the comment. The benchmarks' environment does not get it.
    default: ${{ github.token }}
  app:
    description: The slug of the GitHub App that `token` belongs to, if any.
    default: github-actions
  report:
    description: A JSON report from an earlier run. It is posted, and nothing is measured.

outputs:
  verdict:
    description: pass, regression, inconclusive or broken.
    value: ${{ steps.gate.outputs.verdict }}
  report:
    description: The path of the JSON report.
    value: ${{ steps.gate.outputs.report }}

# Inputs reach the scripts only as variables, so that no name is ever read by a shell.
# Python's -P keeps the project's own modules from standing in for optidyno's dependencies.
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        update-environment: false

    - name: Install optidyno, apart from the project
      shell: bash
      env:
        OWN_PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        if [ "$RUNNER_OS" = Windows ]; then
          echo "::error::The gate needs Linux or macOS. Run this job on another runner."
          exit 2
        fi
        "$OWN_PYTHON" -I -m venv "$RUNNER_TEMP/optidyno"
        "$RUNNER_TEMP/optidyno/bin/python" -I -m pip install --quiet "${GITHUB_ACTION_PATH}[gate]"

    - id: gate
      name: Gate
      if: ${{ inputs.report == '' }}
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_BASE: ${{ inputs.base }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_PYTHON: ${{ inputs.python }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
      run: exec "$RUNNER_TEMP/optidyno/bin/python" -P -m optidyno.harness.action gate

    - name: Comment
      if: ${{ !cancelled() && (inputs.report != '' || steps.gate.outputs.report != '') }}
      shell: bash
      env:
        INPUT_REPORT: ${{ inputs.report || steps.gate.outputs.report }}
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_KEY: ${{ inputs.key }}
        INPUT_TOKEN: ${{ inputs.token }}
        INPUT_APP: ${{ inputs.app }}
      run: exec "$RUNNER_TEMP/optidyno/bin/python" -P -m optidyno.harness.action comment
