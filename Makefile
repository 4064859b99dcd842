# The verbs. meson.build is the build; each verb first installs what it lacks.
#   make BUILD=build-debug MESON_OPTIONS='-Dbuildtype=debug' test PYTEST_OPTIONS='-k sql'

BUILD ?= build
MESON_OPTIONS ?=
PYTEST_OPTIONS ?=
# The distribution's own, which sees the Python packages that apt installs.
PYTHON ?= /usr/bin/python3

PYTEST = WARPLINE_BUILD="$(BUILD)" $(PYTHON) -m pytest \
	--junitxml="$(BUILD)/pytest.junit.xml" $(PYTEST_OPTIONS)

.PHONY: all demo test test-gpu gpu-programs lint clean

all:
	@packaging/install-packages.sh build
	@packaging/configure.sh "$(BUILD)" $(MESON_OPTIONS)
	ninja -C "$(BUILD)"

demo: all
	@tests/demo/run.sh "$(BUILD)"

test: all gpu-programs
	@packaging/install-packages.sh test
	meson test -C "$(BUILD)" --print-errorlogs
	$(PYTEST) tests/e2e tests/gpu

test-gpu: all gpu-programs
	@packaging/install-packages.sh test
	$(PYTEST) tests/gpu

# They are slow to compile, so only where they can run. Without them the GPU tests are skipped.
gpu-programs: all
	@if nvidia-smi -L >/dev/null 2>&1 && ninja -C "$(BUILD)" -t query gpu-programs >/dev/null 2>&1; \
	then ninja -C "$(BUILD)" gpu-programs; fi

lint: all
	@packaging/install-packages.sh lint
	@.ci/lint "$(BUILD)"

clean:
	@if [ -d "$(BUILD)/meson-private" ]; then rm -rf -- "$(BUILD)"; fi
