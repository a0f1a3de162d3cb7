# Every target sets up what it needs in $(VENV). docs/architecture.md says what each is for.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PYTEST := $(BIN)/python -m pytest -n auto --maxprocesses 4 --dist loadgroup

C_FILES := $(wildcard csrc/*/*.[ch] csrc/python/*/*.[ch])
CORE := $(filter-out csrc/python/%,$(filter %.c,$(C_FILES)))
C_TEST := $(CORE) tests/c/readers.c tests/c/toy.c
C_DEPENDS := $(C_FILES) $(wildcard tests/c/*.[ch])
STRICT := -std=c11 -D_GNU_SOURCE -Icsrc -Wall -Wextra -Wshadow -Wconversion -Werror
TESTING := $(STRICT) -DHIO_TESTING -g -O1 -pthread -ffp-contract=off
SANITIZE := -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all
READERS := text log counters parsed pstats mprofile regions samples folded
FUZZ_SECONDS ?= 600

.PHONY: demo test bench bench-first lint lint-script test-core test-sanitized test-install \
    wheel fuzz slow pictures clean

demo: $(VENV)/built
	$(BIN)/hatchio info hatchio/examples/sim.darshan
	$(BIN)/hatchio info hatchio/examples/work.pstats
	$(BIN)/hatchio info hatchio/examples/nested.dat
	$(BIN)/hatchio plot hatchio/examples/sim.darshan -o timeline.png
	@echo "wrote timeline.png"

test: $(VENV)/built $(VENV)/with-test
	$(PYTEST) $(TESTS)

bench: $(VENV)/built $(VENV)/with-test $(VENV)/with-dask $(VENV)/with-peers
	$(BIN)/python -m benchmarks $(BENCH)

# The other peers need pandas 2. These first reads get the newest, as a user's install does.
FIRST_READS := $(addprefix readers.first_,text gzipped_text long_text log folder) profiles
bench-first:
	$(MAKE) .venv-latest/built VENV=.venv-latest
	.venv-latest/bin/python -m pip install -q darshan memory-profiler
	.venv-latest/bin/python -m benchmarks $(FIRST_READS)

pictures: $(VENV)/built $(VENV)/with-test $(VENV)/with-peers
	$(BIN)/python docs/pictures.py

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/built: $(C_FILES) setup.py pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	$(BIN)/python -m compileall -q hatchio
	@touch $@

# An extra's packages alone, so that adding one does not build the extension again.
$(VENV)/with-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -c 'import tomllib; print(*tomllib.load(open("pyproject.toml", "rb"))["project"]["optional-dependencies"]["$*"], sep="\n")' > $@.txt
	$(BIN)/python -m pip install -q -r $@.txt
	@touch $@

# Debian's ESLint is too old for the explorer's script. `make lint ESLINT=eslint` takes your own.
ESLINT ?= micromamba run -p $(CURDIR)/build/eslint eslint
build/eslint/bin/eslint:
	micromamba create -q -y -p $(CURDIR)/build/eslint -c conda-forge eslint=10.1.0

lint-script: $(if $(filter micromamba,$(ESLINT)),build/eslint/bin/eslint)
	$(ESLINT) --max-warnings 0 hatchio/report/explorer/static

lint: $(VENV)/built $(VENV)/with-lint lint-script
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	clang-format --dry-run -Werror $(C_DEPENDS)
	printf '%s\n' $(filter %.c,$(C_FILES)) | xargs -P 4 -I {} clang-tidy --quiet {} -- $(STRICT) \
	    $$($(BIN)/python -c 'import numpy, sysconfig; print("-isystem", numpy.get_include(), "-isystem", sysconfig.get_path("include"))')

build/core-gcc: COMPILE = gcc -O3
build/core-asan: COMPILE = clang $(SANITIZE)
build/core-tsan: COMPILE = clang -fsanitize=thread
build/core-arm: COMPILE = aarch64-linux-gnu-gcc -static
build/core-%: $(C_DEPENDS)
	@mkdir -p build
	$(firstword $(COMPILE)) $(TESTING) $(wordlist 2,9,$(COMPILE)) $(C_TEST) tests/c/test_core.c -lm -o $@

# Older sanitizer runtimes cannot start under the address randomisation of newer kernels.
FIXED := $(shell setarch -R true 2>/dev/null && echo setarch -R)

test-core: build/core-gcc build/core-asan build/core-tsan
	$(foreach each,$^,$(FIXED) $(each) build &&) true

# The Python tests on a copy of the package whose extensions are built with the sanitizers.
# Those that only put the results of other tests into words or pages are left out, for time.
# `hatchio run --darshan` preloads its library ahead of ASan's, hence the order is not verified.
test-sanitized: $(VENV)/built $(VENV)/with-test
	$(BIN)/python -m pip install -q setuptools
	CC=gcc HATCHIO_CFLAGS="-Werror -g -O1 -DHIO_TESTING $(SANITIZE)" \
	    $(BIN)/python setup.py -q build --build-lib build/sanitized --build-temp build/sanitized-objects
	$(BIN)/python -m compileall -q build/sanitized
	LD_PRELOAD="$$(gcc -print-file-name=libasan.so) $$(gcc -print-file-name=libstdc++.so.6)" \
	    ASAN_OPTIONS=detect_leaks=0:verify_asan_link_order=0:malloc_context_size=2 \
	    PYTHONMALLOC=malloc PYTHONSAFEPATH=1 PYTHONPATH=$(CURDIR)/build/sanitized \
	    $(FIXED) $(PYTEST) --import-mode=append -m "not capped and not browser" \
	    --ignore tests/compat/test_peers.py --ignore tests/graph/test_hatchet.py \
	    --ignore tests/dask --ignore tests/test_manual.py --ignore tests/test_agreement.py \
	    --ignore tests/report --ignore tests/cli --ignore tests/comparison

test-install: | $(BIN)/python
	$(BIN)/python -m pip install -q build
	bash .ci/install-check $(abspath $(BIN))/python

WHEEL_PYTHONS ?= python3.11 python3.12 python3.13
wheel: $(VENV)/with-wheel
	bash .ci/wheels $(abspath $(BIN)) $(WHEEL_PYTHONS)

FUZZING := $(TESTING) $(SANITIZE) -DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
FUZZ_OBJECTS := $(C_TEST:%.c=build/fuzzed/%.o)
$(FUZZ_OBJECTS): build/fuzzed/%.o: %.c $(filter %.h,$(C_DEPENDS))
	@mkdir -p $(@D)
	@clang $(FUZZING) -fsanitize=fuzzer-no-link -c $< -o $@

build/fuzz-%: tests/c/fuzz.c $(FUZZ_OBJECTS)
	@clang $(FUZZING) -fsanitize=fuzzer -DREADER='"$*"' $^ -lm -o $@

fuzz: $(READERS:%=fuzz-%)
fuzz-%: build/fuzz-%
	$(PYTHON) -m tests.c.seed $* build/corpus-$*
	$(FIXED) $< build/corpus-$* -max_total_time=$(FUZZ_SECONDS) -timeout=10 \
	    -max_len=$(if $(filter log counters parsed,$*),24000,6000) -artifact_prefix=build/ -verbosity=0 -print_funcs=0 -print_final_stats=1
.PRECIOUS: build/fuzz-%

NEWEST ?= python3.13
slow: build/core-arm test-core
	qemu-aarch64 build/core-arm build
	$(MAKE) .venv-oldest/built .venv-oldest/with-test VENV=.venv-oldest PYTHON=python3.11
	.venv-oldest/bin/python -m pip install -q -r .ci/oldest.txt
	$(MAKE) test VENV=.venv-oldest
	$(MAKE) test VENV=.venv-newest PYTHON=$(NEWEST)

clean:
	rm -rf build dist .venv .venv-* hatchio/*.so *.egg-info timeline.png
