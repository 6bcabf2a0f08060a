# The commands of the README. CMake does the building.
.PHONY: quickstart build test test-full lint sanitize bench results gpu-bundle gpu-check format clean

JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
VENV := build-python
BUNDLE := build-gpu/gpu-check.tar.gz
SOURCES := git ls-files -z '*.cpp' '*.h' '*.cu' '*.cuh'

quickstart: build
	build/bin/troupe train experiments/cartpole_a3c.json

build:
	@scripts/install-packages build
	cmake --preset release $(CMAKE_FLAGS) --log-level=WARNING
	cmake --build build -j $(JOBS) --target troupe

test: $(VENV)/tools/ready
	cmake --preset release -DTROUPE_TESTS=ON $(CMAKE_FLAGS) --log-level=WARNING
	cmake --build build -j $(JOBS)
	$(VENV)/tools/bin/pytest -q tests/python
	ctest --test-dir build --output-on-failure -j $(JOBS)

# Also exchanges records with TensorFlow, and holds every shipped experiment to its mark.
test-full: test $(VENV)/tensorflow/ready
	$(VENV)/tensorflow/bin/pytest -q tests/full
	python3 tests/bench/learning_results.py

results: build
	python3 tests/bench/learning_results.py --write docs/results.md

bench: $(VENV)/peers/ready $(VENV)/tensorflow/ready
	cmake --preset release -DTROUPE_TESTS=ON $(CMAKE_FLAGS) --log-level=WARNING
	cmake --build build -j $(JOBS) --target troupe pipeline_benchmark
	$(VENV)/peers/bin/python tests/bench/a2c_cartpole.py
	$(VENV)/tensorflow/bin/python tests/bench/read_records.py

gpu-bundle: test-packages
	cmake --preset release -DTROUPE_TESTS=ON $(CMAKE_FLAGS) --log-level=WARNING
	cmake --build build -j $(JOBS) --target troupe gpu_tests gpu_benchmarks
	scripts/gpu-bundle build $(BUNDLE)

# Uses the bundle as it is, so that it works where nothing can be built.
gpu-check:
	@test -f $(BUNDLE) || $(MAKE) gpu-bundle
	rm -rf build-gpu/check && mkdir build-gpu/check && tar -xzf $(BUNDLE) -C build-gpu/check
	build-gpu/check/check

lint: $(VENV)/tools/ready
	@scripts/install-packages lint
	$(SOURCES) | xargs -0 clang-format --dry-run --Werror
	$(VENV)/tools/bin/ruff check .
	$(VENV)/tools/bin/ruff format --check .
	$(VENV)/tools/bin/mypy
	cmake --preset release -DTROUPE_TESTS=ON $(CMAKE_FLAGS) --log-level=WARNING
	python3 scripts/tidy.py build

sanitize:
	@scripts/install-packages build test
	cmake --preset asan $(CMAKE_FLAGS) --log-level=WARNING
	cmake --build build-asan -j $(JOBS)
	ctest --test-dir build-asan --output-on-failure -j $(JOBS)
	cmake --preset tsan $(CMAKE_FLAGS) --log-level=WARNING
	cmake --build build-tsan -j $(JOBS) --target thread_tests
	setarch -R ctest --test-dir build-tsan --output-on-failure -R thread_tests

format: $(VENV)/tools/ready
	@scripts/install-packages lint
	$(SOURCES) | xargs -0 clang-format -i
	$(VENV)/tools/bin/ruff format .

clean:
	rm -rf build build-*

$(VENV)/%/ready: scripts/requirements-%.txt | test-packages
	python3 -m venv $(@D)
	$(@D)/bin/pip install --quiet -r $<
	touch $@

.PHONY: test-packages
test-packages:
	@scripts/install-packages build test
