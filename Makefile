# Short names for the usual CMake commands. See docs/install.md.
BUILD ?= build
PREFIX ?= /usr/local
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
CMAKE_FLAGS ?=
CTEST_FLAGS ?=
FUZZ_SECONDS ?= 60
# `make test-all` gives clang-tidy's analyser its usual 225000, which takes five times as long.
ANALYSER_STEPS ?= 10000
SOAK_FLAGS ?= --all --operations 10000000

packages = @cmake/packages.sh
# CMAKE_GENERATOR is only a default, so a folder that another generator made still works.
configure = $(if $(shell command -v ninja),CMAKE_GENERATOR=Ninja) cmake -S . -B "$(1)" $(2) $(CMAKE_FLAGS)
compile = cmake --build "$(1)" --parallel $(JOBS)
# Many tests wait as much as they work, so one more runs than there are cores.
run_tests = ctest --test-dir "$(1)" --parallel $$(($(JOBS) + 1)) --output-on-failure --no-tests=error

# Mesa's OpenCL leaks from a module that it unloads, which no suppression can name. So a test that
# chooses no OpenCL driver sees PoCL alone. The leak checker guesses the size of a driver's
# thread-local block from its address, and now and then crashes on the guess, so that is turned off.
run_sanitized = OCL_ICD_VENDORS=pocl.icd UBSAN_OPTIONS=print_stacktrace=1 \
    LSAN_OPTIONS="suppressions='$(CURDIR)/.ci/leaks.supp':print_suppressions=0:intercept_tls_get_addr=0" \
    $(call run_tests,$(BUILD)-sanitize)

.PHONY: all demo test test-all test-swift generated lint sanitize sanitize-threads soak fuzz install package docs abi clean help
.PHONY: build-packages demo-packages test-packages test-programs
.NOTPARALLEL:

all: build-packages ## The libraries, the memseam command and the examples
	$(call configure,$(BUILD),-DMEMSEAM_BUILD_TESTS=OFF -DMEMSEAM_NEED_STB=OFF)
	$(call compile,$(BUILD))

demo: demo-packages ## Brightens a picture on the best device; PICTURE=photo.jpg uses yours
	$(call configure,$(BUILD),-DMEMSEAM_BUILD_TESTS=OFF -DMEMSEAM_NEED_STB=ON)
	$(call compile,$(BUILD)) --target brighten
	"$(BUILD)/examples/brighten/brighten" $(if $(PICTURE),"$(PICTURE)")

test: test-programs ## The tests that every change must pass; CTEST_FLAGS="-R pocl" picks some
	$(call run_tests,$(BUILD)) -LE slow $(CTEST_FLAGS)

test-all: test sanitize ## Those, and cross builds, Halide 21, fuzzing, 4 GiB buffers and more
	$(packages) test-all docs
	$(call run_tests,$(BUILD)) -L slow $(CTEST_FLAGS)
	$(call compile,$(BUILD)-sanitize)
	$(run_sanitized) -LE slow -E '$(SANITIZED)' $(CTEST_FLAGS)
	$(MAKE) lint ANALYSER_STEPS=225000

test-swift: test-packages ## The Swift package on the Metal model, and compiles for iOS; part of test-all
	$(call configure,$(BUILD),-DMEMSEAM_BUILD_TESTS=ON -DMEMSEAM_NEED_STB=ON)
	$(call compile,$(BUILD)) --target swift_test_programs
	$(call run_tests,$(BUILD)) -L swift $(CTEST_FLAGS)

generated: ## Renews the files that are committed for the Swift package, after a change in src/kernels
	cmake -P cmake/SwiftKernels.cmake

lint: test-programs ## Runs clang-format, clang-tidy, ruff and mypy
	$(packages) lint
	.ci/lint "$(BUILD)" $(JOBS) $(ANALYSER_STEPS)

SANITIZED = ^(conformance\.(cpu$$|share\.)|faults\..*cpu$$)
sanitize: test-packages ## The conformance and fault tests under ASan and UBSan; test-all does the rest
	$(call configure,$(BUILD)-sanitize,-DMEMSEAM_BUILD_TESTS=ON -DCMAKE_BUILD_TYPE=Debug \
	    -DMEMSEAM_SANITIZE=address$(comma)undefined)
	$(call compile,$(BUILD)-sanitize) --target sanitized_programs
	$(run_sanitized) -LE slow -R '$(SANITIZED)' $(CTEST_FLAGS)

fuzz: test-packages ## Runs each fuzz target for FUZZ_SECONDS; TARGETS="spirv text" picks some
	$(packages) test-all
	JOBS=$(JOBS) tests/fuzz/run.sh "$(BUILD)/fuzz" $(FUZZ_SECONDS) $(TARGETS)

# The CPU device alone, since ThreadSanitizer cannot see the order that a driver's threads keep.
# Older ones cannot start where the kernel randomises many bits of the address, so that is turned off
# where it may be.
sanitize-threads: test-packages ## The model test and the threaded cases, under ThreadSanitizer
	$(call configure,$(BUILD)-threads,-DMEMSEAM_BUILD_TESTS=ON -DMEMSEAM_BUILD_EXAMPLES=OFF \
	    -DMEMSEAM_BUILD_TOOLS=OFF -DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_FLAGS=-O1 -DMEMSEAM_SANITIZE=thread \
	    -DMEMSEAM_PTX_ARCH= -DMEMSEAM_GLSLANG=)
	$(call compile,$(BUILD)-threads) --target conformance
	TSAN_OPTIONS=halt_on_error=1 $(shell setarch -R true 2>/dev/null && echo setarch -R) \
	    "$(BUILD)-threads/tests/conformance/conformance" --device cpu --operations 40000 \
	    thread tickets/ two_devices/ busy/ stalls/ races/ callbacks/ notifications/ small_copies/

soak: test-packages ## 10 million random operations, shared among the devices; see conformance/model
	$(call configure,$(BUILD),-DMEMSEAM_BUILD_TESTS=ON)
	$(call compile,$(BUILD)) --target soak
	"$(BUILD)/conformance/model/soak" $(SOAK_FLAGS)

install: all ## Installs under PREFIX, and under DESTDIR if that is set
	cmake --install "$(BUILD)" --prefix "$(PREFIX)"

package: all ## An archive in the build folder; FORMAT=DEB makes a Debian package
	cd "$(BUILD)" && cpack $(if $(FORMAT),-G $(FORMAT))

docs: ## The manual as a site with search, in the build folder
	$(packages) docs
	docs/site/build.sh "$(BUILD)/docs"

abi: test-packages ## Records the shared library's ABI as the baseline that `make test` compares with
	$(call configure,$(BUILD),)
	$(call compile,$(BUILD)) --target memseam
	tests/abi/abi.sh record "$(BUILD)/src/libmemseam.so"

clean: ## Removes the build folders
	rm -rf "$(BUILD)" "$(BUILD)-sanitize" "$(BUILD)-threads"

help: ## This list
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-16s %s\n", $$1, $$2 }' Makefile

comma := ,

test-programs: test-packages
	$(call configure,$(BUILD),-DMEMSEAM_BUILD_TESTS=ON -DMEMSEAM_NEED_STB=ON)
	$(call compile,$(BUILD))

# These are targets of their own so that ninja is installed before a recipe looks for it.
build-packages:
	$(packages) build
demo-packages:
	$(packages) build demo
test-packages:
	$(packages) build demo test
