name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-latest
    container: debian:12 # the project's reference system, where make may install packages
    timeout-minutes: 30
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git make
      - uses: actions/checkout@v4
      - run: make test

  macos:
    runs-on: macos-latest
    timeout-minutes: 30
    env:
      MTL_DEBUG_LAYER: 1
      MTL_DEBUG_LAYER_ERROR_MODE: assert
      MTL_SHADER_VALIDATION: 1
    steps:
      - uses: actions/checkout@v4
      - run: cmake/packages.sh --list build demo test | xargs -r brew install
      - run: make test
      # These give evidence from real Metal, even if a step before them has failed.
      - if: ${{ !cancelled() }}
        run: build/tools/memseam/memseam selftest --device metal
      - if: ${{ !cancelled() }}
        run: swift test
      - if: ${{ !cancelled() }}
        run: |
          for destination in 'iOS' 'iOS Simulator'; do
            xcodebuild -scheme Memseam -destination "generic/platform=$destination" build
          done

  windows:
    runs-on: windows-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        toolset: [host=x64, ClangCL] # MSVC, and clang-cl
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - run: vcpkg install opencl:x64-windows
      - run: >
          cmake -S . -B build -T ${{ matrix.toolset }}
          -DMEMSEAM_OPENCL_HEADERS="$VCPKG_INSTALLATION_ROOT/installed/x64-windows/include"
      - run: cmake --build build --config Release --parallel
      - run: cmake --install build --config Release --prefix installed
      - run: installed/bin/memseam selftest --seconds 600
      - run: cmake -S tests/cross/windows -B build-tests -DCMAKE_PREFIX_PATH="$PWD/installed"
      - run: cmake --build build-tests --config Release
      - run: ctest --test-dir build-tests -C Release --output-on-failure
      - run: python -m pip install . && python -c "import memseam; print(memseam.devices())"
