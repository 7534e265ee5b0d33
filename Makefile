PYTHON ?= python3
BIN := .venv/bin
SETUP := .venv/.installed
PROTOC := .venvs/protoc/.installed
PROTOS := $(wildcard proto/shapediag_proto/v1/*.proto)
TORCH_VERSIONS ?= 2.11 2.13 2.14 2.16
CUDA_PYTHON ?= $(firstword $(wildcard $(BIN)/python) $(PYTHON))

.PHONY: docs bench fuzz setup demo test test-processes test-effects test-verdicts test-slow lint proto proto-check test-torch-versions test-cuda test-ray vsix test-editors
.PRECIOUS: .venvs/torch-%/.installed

setup: $(SETUP)

$(SETUP): pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --editable '.[zoo,dev]'
	touch $@

# The example is meant to fail, so status 1 is success here.
demo: $(SETUP)
	@$(BIN)/shapediag trace examples/modulo_by_zero.py; test $$? -eq 1

test: $(SETUP)
	$(BIN)/pytest -n 2 --dist loadfile -m 'not (slow or processes or effects or verdicts)'

test-processes: $(SETUP)
	$(BIN)/pytest -n 2 --dist loadfile -m 'processes and not (slow or effects or verdicts)'

test-effects: $(SETUP)
	$(BIN)/pytest -n 2 -m 'effects and not slow'

test-verdicts: $(SETUP)
	$(BIN)/pytest -n 2 --dist loadfile -m 'verdicts and not slow'

test-slow: $(SETUP)
	$(BIN)/pytest -n 2 --dist loadfile -m slow

docs: $(SETUP)
	$(BIN)/python -m docs.reference.generate

vsix:
	cd editors/vscode && npm install --no-audit --no-fund && npm run package

test-editors: $(SETUP) vsix
	$(BIN)/pytest -rs tests/lsp/test_real_editors.py

# Installs nothing, so that it tests the torch that a GPU machine already has.
test-cuda:
	@if $(CUDA_PYTHON) -c 'import sys, torch; sys.exit(not torch.cuda.is_available())'; then \
		SHAPEDIAG_TEST_DEVICE=cuda PYTHONPATH=client:server:proto$${PYTHONPATH:+:$$PYTHONPATH} \
		$(CUDA_PYTHON) -m pytest tests/probe tests/worker/simulation/test_against_gpu.py tests/experiments/test_on_gpu.py; \
	else echo 'test-cuda: skipped, since $(CUDA_PYTHON) has no torch that sees a GPU'; fi

# Ray listens on every interface, so it gets a network that has only loopback.
test-ray: $(SETUP)
	$(BIN)/python -m pip install --quiet ray
	unshare --map-root-user --net sh -c 'ip link set lo up && $(BIN)/pytest tests/sweeps/on_ray.py'

bench: $(SETUP)
	$(BIN)/python -m pip install --quiet tlparse
	for name in startup scale memory recording instructions recompiles repairs screening experiments verdicts wrong_results.score check_models exporting.score exporting.decoding reproducers buckets; do $(BIN)/python -m benchmarks.$$name || exit 1; done

fuzz: $(SETUP)
	$(BIN)/python -m pip install --quiet atheris
	readers=$$($(BIN)/python -m tests.fuzz) && for reader in $$readers; do \
		$(BIN)/python -m tests.fuzz $$reader -max_total_time=300 || exit 1; done

lint: $(SETUP)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# This generator's output loads on every protobuf runtime from 3.20 on; newer ones pin the runtime.
$(PROTOC):
	$(PYTHON) -m venv .venvs/protoc
	.venvs/protoc/bin/python -m pip install grpcio-tools==1.62.3 'setuptools<81'
	touch $@

generate = .venvs/protoc/bin/python -m grpc_tools.protoc -Iproto --python_out=$(1) --pyi_out=$(1) $(PROTOS)

proto: $(PROTOC)
	$(call generate,proto)

proto-check: $(PROTOC)
	@fresh=$$(mktemp -d) && trap 'rm -r "$$fresh"' EXIT && $(call generate,"$$fresh") && \
	diff -r -x '*.proto' -x __init__.py -x __pycache__ "$$fresh/shapediag_proto/v1" proto/shapediag_proto/v1 || \
	{ echo 'the generated code is stale: run make proto' >&2; exit 1; }

test-torch-versions: $(TORCH_VERSIONS:%=test-torch-%)

test-torch-%: .venvs/torch-%/.installed
	PYTHONPATH=client:server:proto .venvs/torch-$*/bin/python -m pytest tests/probe -m 'not slow'

.venvs/torch-%/.installed: | $(SETUP)
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python $(@D)
	$(BIN)/uv pip install --system-certs --python $(@D)/bin/python 'torch==$*.*' numpy protobuf pytest
	touch $@

# pip, unlike uv, follows the user's pip configuration, which is where a CPU build comes from.
.venvs/torch-2.13/.installed:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install torch==2.13.0 numpy protobuf pytest
	touch $@
