PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready
DOCKER ?= docker
IMAGE ?= slicetoll:dev
WORKERS ?= 2
# A file's tests share servers, so they stay on one worker. The slow folder goes first, and the quick one fills the gaps.
PYTEST := $(BIN)/pytest --numprocesses=$(WORKERS) --dist=loadfile --no-loadscope-reorder

.PHONY: help setup demo test unit-and-e2e lint unit e2e e2e-operators e2e-kind e2e-node bench bench-placement soak fuzz lock generate image version release install uninstall

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / {printf "%-12s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

setup: $(READY) ## Make the virtual environment from the lock file

$(READY): pyproject.toml requirements.lock
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint requirements.lock --editable '.[dev]'
	touch $@

demo: setup ## Follow a Job through a real API server and scheduler on loopback
	$(BIN)/python -m e2e.demo

test: lint unit-and-e2e ## Run every check, and every test but the slow ones (WORKERS=2, ARGS for pytest)

unit-and-e2e: setup
	$(PYTEST) e2e tests -m 'not slow' $(ARGS)

lint: setup ## Run ruff, mypy and the import contracts
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

unit: setup ## Run the tests that need no API server
	$(PYTEST) tests $(ARGS)

e2e: setup ## Run the tests against a real API server
	$(PYTEST) e2e $(ARGS)

e2e-operators: setup ## Run the tests with the frameworks' operators, in a network namespace (needs their programs and Kueue's)
	$(BIN)/python -c 'from e2e.harness import tool; [tool(name) for name in ("etcd", "kube-apiserver", "kubectl")]'
	unshare --map-root-user --net sh -c 'ip link set lo up && exec "$$@"' sh $(BIN)/pytest e2e -m operators $(ARGS)

e2e-kind: setup ## Run the e2e tests on a kind cluster with cert-manager and Kueue (needs Docker)
	PYTHON=$(BIN)/python e2e/kind.sh $(ARGS)

e2e-node: setup ## Run the e2e tests on a kubelet in namespaces of its own (needs root, Debian and Kueue's program)
	$(BIN)/python -m e2e.node $(ARGS)

bench: setup ## Measure the server against a bare Starlette floor (ARGS=--help)
	$(BIN)/python -m e2e.bench $(ARGS)

bench-placement: setup ## Measure how long Pods wait to start (needs Kueue's program; ARGS=--help)
	$(BIN)/python -m e2e.bench.placement $(ARGS)

soak: setup ## Run the long soak through a real API server
	$(BIN)/pytest e2e/test_soak.py --soak-requests 10000

fuzz: setup ## Fuzz the parsers with atheris (ARGS=--help)
	$(BIN)/pip install --quiet atheris==3.0.0
	$(BIN)/python -m tests.fuzz $(ARGS)

lock: ## Resolve requirements.lock again (needs uv)
	uv pip compile --quiet --universal --python-version 3.11 --extra dev --no-header --no-annotate \
		pyproject.toml --output-file requirements.lock

generate: setup ## Rewrite the generated files under config/, and the reference's tables
	PYTHON=$(BIN)/python config/scripts/generate.sh config
	$(BIN)/python docs/generate.py

image: ## Build the image (IMAGE=name:tag, DOCKER=podman)
	$(DOCKER) build --tag '$(IMAGE)' --label "org.opencontainers.image.version=$$(config/scripts/version.sh)" $(ARGS) .

version: ## Print the version
	@config/scripts/version.sh

release: setup ## Write the wheel, the chart and the manifests into dist/ (IMAGE=name:tag; needs helm)
	PYTHON=$(BIN)/python config/scripts/release.sh dist

install: setup ## Install or upgrade the sidecar in Kueue's pod (IMAGE=name:tag, CONFIG=settings.yaml)
	@PYTHON=$(BIN)/python config/scripts/install.sh

uninstall: ## Take the sidecar and everything else of ours out of the cluster
	@config/scripts/uninstall.sh
