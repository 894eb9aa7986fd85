PYTHON ?= python3
GATE_SECONDS ?= 180
BASELINE ?= $(shell tail -n 1 .ci/baseline)
BIN := .venv/bin
SANITIZED := tests/contract tests/boolgp/test_contract.py tests/boolgp/shrinking/test_parity.py \
  tests/bayes/test_model.py -k "the_gpu_kernel or (cupy or pycuda) and (every_shape or \
  same_generation or are_negative or each_gene or the_same_run or interpreters or deep or every_case or \
  same_members or one_that_minimize or own_data or definition)"
CLIMBS := tests/bayes/test_model.py::test_the_gpu_kernel_climbs_as_the_host_does
GATED := "short_runs.Cpu or de_answers.Valley.track_evaluations or \
  de.Defaults.track_evaluations and (rosenbrock or rastrigin) or \
  boolgp.Unsolved11 or bayes.EarlyRegret or \
  nemo.Table.track_efficiency and model or nemo.EarlyAnswer.track_efficiency"

.PHONY: bench publish figures check-install test lint lint-workflows gate gate-gpu sanitize

bench: .venv/with-peers
	$(BIN)/optidyno bench $(ARGS)

publish: .venv/with-site
	$(BIN)/python -m tools.site

figures: .venv/with-gate
	$(BIN)/python -m tools.figures
	$(BIN)/python -m tools.reference

check-install:
	$(PYTHON) -m tools.check_install $(ARGS)

test: lint
	$(BIN)/pytest -n 2 --dist worksteal $(ARGS)

lint: .venv/with-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs micromamba, since actionlint's makers publish no Python package.
lint-workflows: | $(BIN)/python
	test -d .venv/actionlint || micromamba create -q -y -p $(CURDIR)/.venv/actionlint -c conda-forge actionlint
	.venv/actionlint/bin/actionlint

# With --suite, the baseline runs today's benchmarks, and none counts as new.
GATE = gate $(BASELINE) --suite benchmarks --max-seconds $(GATE_SECONDS)

# An inconclusive run, status 3, only warns.
gate: .venv/with-dev
	$(BIN)/optidyno $(GATE) --python .venv -k $(GATED) $(ARGS) || \
	  { test $$? -eq 3 && echo "$${GITHUB_ACTIONS:+::warning::}Warning: the gate was inconclusive"; }

# The kernels' time and energy. Needs a GPU, and a $(PYTHON) that has optidyno[gate] and CuPy.
gate-gpu:
	$(PYTHON) -m optidyno $(GATE) -k short_runs.Gpu $(ARGS)

# Needs a GPU, and a $(PYTHON) that has optidyno, pytest, torch, CuPy and PyCUDA. Reading a population back
# copies its never-used spare rows too, so copies are left out of the check for uninitialised reads.
# A whole climb on a large model takes racecheck minutes, so it sees only the first two iterations.
under_sanitizer = OPTIDYNO_REQUIRE_GPU=1 compute-sanitizer --error-exitcode 1 --tool $(1) \
  $(PYTHON) -m pytest -q $(SANITIZED)
sanitize:
	$(call under_sanitizer,memcheck)
	$(call under_sanitizer,racecheck) --deselect "$(CLIMBS)[300-" --deselect "$(CLIMBS)[2500-"
	$(call under_sanitizer,synccheck)
	$(call under_sanitizer,initcheck --check-api-memory-access no)

$(BIN)/python:
	$(PYTHON) -m venv .venv

# Peers are optional, and not all have wheels everywhere, so one that fails is only left out.
.venv/with-peers: pyproject.toml .venv/with-gate
	cuda=$$($(BIN)/python -m optidyno.devices.cuda.extras) && \
	  { test -z "$$cuda" || $(BIN)/pip install -q -e ".[$$cuda]"; }
	-$(BIN)/pip install -q --only-binary :all: pygmo
	-$(BIN)/pip install -q --only-binary :all: deap cma lmfit
	-$(BIN)/pip install -q --only-binary :all: minionpy
	-$(BIN)/pip install -q --only-binary :all: ioh greenlet scikit-learn
	-$(BIN)/pip install -q --only-binary :all: kernel-tuner
	touch $@

.venv/with-gate: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e ".[gate]"
	touch $@

.venv/with-site: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e ".[site]"
	touch $@

.venv/with-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q --no-compile -e ".[dev]"
	touch $@
