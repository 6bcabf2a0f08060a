# The commands of the README. CMake does the building.
.PHONY: quickstart build package wheel test-wheel test test-full lint sanitize fuzz bench results pong reference gpu-bundle gpu-check format clean

JOBS ?= $(shell nproc)
# Tests often wait, for a child process or a timeout, so more of them run than there are cores.
TEST_JOBS ?= $(shell expr $(JOBS) + 2)
CMAKE_FLAGS ?=
FUZZ_SECONDS ?= 600
PEERS ?=
VENV := build-python
BUNDLE := build-gpu/gpu-check.tar.gz
SOURCES := git ls-files -z '*.c' '*.cpp' '*.h' '*.cu' '*.cuh'

quickstart: build
	build/bin/troupe train experiments/cartpole_a3c.json

build:
	@scripts/install-packages build
	cmake --preset release $(CMAKE_FLAGS) --log-level=WARNING
	cmake --build build -j $(JOBS) --target troupe troupe_policy

package: build
	@scripts/install-packages package
	cpack --config build/CPackConfig.cmake -B build/packages

# With the compiler's usual name, ccache serves this build from what `make build` compiled.
wheel: $(VENV)/wheel/ready
	rm -rf dist build-wheel/unrepaired
	CXX=$${CXX:-c++} CMAKE_ARGS="$(CMAKE_FLAGS)" CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) $(VENV)/wheel/bin/pip wheel --quiet \
	  --no-deps --no-build-isolation --config-settings build-dir=build-wheel --wheel-dir build-wheel/unrepaired .
	PATH="$(abspath $(VENV))/wheel/bin:$$PATH" auditwheel repair --wheel-dir dist \
	  --exclude 'libcublas*' --exclude 'libcudnn*' build-wheel/unrepaired/*.whl

test-wheel: wheel $(VENV)/package/ready
	$(VENV)/package/bin/pip install --quiet --force-reinstall --no-deps dist/*.whl
	$(VENV)/package/bin/pytest -q -n $(TEST_JOBS) --dist worksteal tests/package

test: $(VENV)/tools/ready
	@scripts/install-packages browser cluster hdf5
	cmake --preset release -DTROUPE_TESTS=ON $(CMAKE_FLAGS) --log-level=WARNING
	cmake --build build -j $(JOBS)
	$(VENV)/tools/bin/pytest -q -n $(TEST_JOBS) --dist worksteal tests/python
	ctest --test-dir build --output-on-failure -j $(TEST_JOBS)
	$(MAKE) test-wheel

# Also the checks that need large outside programs, and the shipped experiments but Pong against their marks.
# The debug preset compiles file by file, so it alone shows a missing include.
test-full: test $(VENV)/peers/ready $(VENV)/tensorflow/ready $(VENV)/gymnasium/ready
	@scripts/install-packages slurm egl chroot
	cmake --preset debug $(CMAKE_FLAGS) --log-level=WARNING
	cmake --build build-debug -j $(JOBS)
	$(VENV)/tensorflow/bin/pytest -q tests/full/test_with_tensorflow.py
	$(VENV)/peers/bin/pytest -q tests/full/stable_baselines3_page
	$(VENV)/gymnasium/bin/pytest -q tests/full --ignore tests/full/test_with_tensorflow.py \
	  --ignore tests/full/stable_baselines3_page
	$(VENV)/gymnasium/bin/python tests/bench/learning_results.py
	python3 tests/bench/binary_layers.py
	python3 tests/bench/navigation.py
	python3 tests/bench/questions.py
	python3 tests/bench/pathnet_transfer.py

# A script fails if a result misses its mark. The tables after it are still measured.
results: build $(VENV)/gymnasium/ready
	status=0; \
	$(VENV)/gymnasium/bin/python tests/bench/learning_results.py --write docs/benchmarks/results.md || status=1; \
	$(VENV)/gymnasium/bin/python tests/bench/three_keys.py --write docs/benchmarks/defaults.md || status=1; \
	$(VENV)/gymnasium/bin/python tests/bench/games.py --write docs/benchmarks/games.md || status=1; \
	python3 tests/bench/averaging.py docs/benchmarks/averaging.md || status=1; \
	python3 tests/bench/binary_layers.py docs/benchmarks/binary-layers.md || status=1; \
	python3 tests/bench/navigation.py docs/benchmarks/navigation.md || status=1; \
	python3 tests/bench/questions.py docs/benchmarks/questions.md || status=1; \
	python3 tests/bench/pathnet_transfer.py docs/benchmarks/pathnet.md || status=1; \
	exit $$status

pong: build $(VENV)/gymnasium/ready
	$(VENV)/gymnasium/bin/python tests/bench/pong.py --write docs/benchmarks/pong.md

reference: build
	python3 scripts/config_reference.py build/bin/troupe > docs/reference.md

bench: wheel $(patsubst %,$(VENV)/%/ready,peers rejax sample-factory rllib tensorflow gymnasium tools)
	@scripts/install-packages browser
	cmake --preset release -DTROUPE_TESTS=ON $(CMAKE_FLAGS) --log-level=WARNING
	cmake --build build -j $(JOBS) --target troupe learner_benchmark op_benchmarks pipeline_benchmark policy_benchmark fragile
	$(VENV)/gymnasium/bin/python tests/bench/time_to_score.py --write docs/benchmarks/speed.md $(RELEASE:%=--release %)
	$(VENV)/gymnasium/bin/python tests/bench/workloads.py --write docs/benchmarks/speed.md $(PEERS)
	$(VENV)/peers/bin/pip install --quiet --force-reinstall --no-deps dist/*.whl
	$(VENV)/peers/bin/python tests/bench/python_package.py docs/benchmarks/speed.md
	python3 tests/bench/scaling.py docs/benchmarks/speed.md
	python3 tests/bench/xnor_speed.py docs/benchmarks/binary-layers.md
	$(VENV)/tensorflow/bin/python tests/bench/read_records.py
	$(VENV)/gymnasium/bin/python tests/bench/bridge.py docs/benchmarks/speed.md
	$(VENV)/tools/bin/python tests/bench/watching.py docs/benchmarks/speed.md
	python3 tests/bench/many_workers.py docs/benchmarks/cluster.md
	$(VENV)/rllib/bin/python tests/bench/rllib_spread.py docs/benchmarks/games.md

gpu-bundle: test-packages
	@scripts/install-packages cluster
	cmake --preset release -DTROUPE_TESTS=ON $(CMAKE_FLAGS) --log-level=WARNING
	cmake --build build -j $(JOBS) --target troupe gpu_tests learner_benchmark
	scripts/gpu-bundle build $(BUNDLE)

# Uses the bundle as it is, so that it works where nothing can be built.
gpu-check:
	@test -f $(BUNDLE) || $(MAKE) gpu-bundle
	rm -rf build-gpu/check && mkdir build-gpu/check && tar -xzf $(BUNDLE) -C build-gpu/check
	build-gpu/check/check

lint: $(VENV)/tools/ready
	@scripts/install-packages lint hdf5 cluster
	$(SOURCES) | xargs -0 clang-format --dry-run --Werror
	$(VENV)/tools/bin/ruff check .
	$(VENV)/tools/bin/ruff format --check .
	$(VENV)/tools/bin/mypy
	cmake --preset release -DTROUPE_TESTS=ON $(CMAKE_FLAGS) --log-level=WARNING
	python3 scripts/tidy.py build

sanitize:
	@scripts/install-packages build test cluster
	cmake --preset asan $(CMAKE_FLAGS) --log-level=WARNING
	cmake --build build-asan -j $(JOBS)
	ctest --test-dir build-asan --output-on-failure -j $(JOBS)
	cmake --preset tsan $(CMAKE_FLAGS) --log-level=WARNING
	cmake --build build-tsan -j $(JOBS) --target thread_tests
	setarch -R ctest --test-dir build-tsan --output-on-failure -R thread_tests

fuzz:
	@scripts/install-packages build test fuzz
	cmake --preset fuzz $(CMAKE_FLAGS) --log-level=WARNING
	cmake --build build-fuzz -j $(JOBS) --target wire_fuzzer
	mkdir -p build-fuzz/corpus
	cd build-fuzz && bin/wire_fuzzer -max_total_time=$(FUZZ_SECONDS) corpus ../tests/fuzz/seeds

format: $(VENV)/tools/ready
	@scripts/install-packages lint
	$(SOURCES) | xargs -0 clang-format -i
	$(VENV)/tools/bin/ruff format .

clean:
	rm -rf build build-* dist

$(VENV)/%/ready: scripts/requirements-%.txt | test-packages
	python3 -m venv $(@D)
	$(@D)/bin/pip install --quiet -r $<
	touch $@

.PHONY: test-packages
test-packages:
	@scripts/install-packages build test package
