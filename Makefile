# The verbs. meson.build is the build; each verb first installs what it lacks.
#   make BUILD=build-debug MESON_OPTIONS='-Dbuildtype=debug' test PYTEST_OPTIONS='-k sql'

BUILD ?= build
MESON_OPTIONS ?=
PYTEST_OPTIONS ?=
BENCH_OPTIONS ?=
INGEST_OPTIONS ?=
REPORTS_OPTIONS ?=
# The distribution's own, which sees the Python packages that apt installs.
PYTHON ?= /usr/bin/python3

# Before version 7, pytest ignores the pythonpath in pyproject.toml.
PYTEST = WARPLINE_BUILD="$(BUILD)" PYTHONPATH="$(CURDIR)/tests$${PYTHONPATH:+:$$PYTHONPATH}" \
	$(PYTHON) -m pytest --junitxml="$(BUILD)/pytest.junit.xml" $(PYTEST_OPTIONS)

BENCH = WARPLINE_BUILD="$(BUILD)" PYTHONPATH=tests $(PYTHON) -m bench

# CUDA programs are slow to compile, so they are built only where there are nvcc and a GPU.
build_if_gpu = if nvidia-smi -L >/dev/null 2>&1 && ninja -C "$(BUILD)" -t query $(1) >/dev/null 2>&1; \
	then ninja -C "$(BUILD)" $(1); fi

.PHONY: all demo test test-gpu test-slow bench bench-gpu bench-ingest bench-reports lint clean

all:
	@packaging/install-packages.sh build
	@packaging/configure.sh "$(BUILD)" $(MESON_OPTIONS)
	ninja -C "$(BUILD)"

demo: all
	@$(call build_if_gpu,tests/gpu/demo)
	@tests/demo/run.sh "$(BUILD)"

test: all
	@$(call build_if_gpu,gpu-programs)
	@packaging/install-packages.sh test
	@packaging/unpack-prometheus.sh
	meson test -C "$(BUILD)" --print-errorlogs
	$(PYTEST) tests/e2e tests/gpu

test-gpu: all
	@$(call build_if_gpu,gpu-programs)
	@packaging/install-packages.sh test
	$(PYTEST) tests/gpu

# One after the other, even under -j.
test-slow: all
	@packaging/install-packages.sh test pip
	$(PYTEST) tests/slow

bench: bench-gpu
	$(BENCH).ingest $(INGEST_OPTIONS)
	$(BENCH).reports --times 1 $(REPORTS_OPTIONS)

bench-gpu: all
	@$(call build_if_gpu,bench-programs)
	@packaging/install-packages.sh test
	$(BENCH).overhead $(BENCH_OPTIONS)

bench-ingest: all
	@packaging/install-packages.sh test
	$(BENCH).ingest $(INGEST_OPTIONS)

bench-reports: all
	@packaging/install-packages.sh test
	$(BENCH).reports $(REPORTS_OPTIONS)

lint: all
	@packaging/install-packages.sh lint
	@.ci/lint "$(BUILD)"

clean:
	@if [ -d "$(BUILD)/meson-private" ]; then rm -rf -- "$(BUILD)"; fi
