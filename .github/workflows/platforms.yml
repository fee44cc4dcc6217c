# The platforms that an x86-64 Linux machine can only cross-compile or emulate.
name: Platforms

on:
  push:
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

# A new compiler's warning should not hide the tests' results, so these jobs unset CI, which makes warnings errors.
jobs:
  macos:
    strategy:
      fail-fast: false
      matrix:
        runner: [macos-14, macos-15, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install what the build needs
        run: |
          brew install ninja nlohmann-json cli11 fmt robin-map protozero
          python3 -m pip install pytest
      - name: Build and test
        run: env -u CI CPLUS_INCLUDE_PATH="$(brew --prefix)/include" scripts/test.sh

  arm-linux:
    runs-on: ubuntu-24.04-arm
    timeout-minutes: 60
    container:
      image: debian:12
      options: --init --cap-add=SYS_PTRACE --security-opt seccomp=unconfined
    steps:
      - uses: actions/checkout@v4
      - name: Install what the build and the tests need
        run: scripts/setup.sh build test
      - name: Build
        run: env -u CI scripts/build.sh -DTRACELENS_TESTS=ON -DTRACELENS_UNITY=ON
      - name: Unit tests
        run: ctest --test-dir build --output-on-failure --no-tests=error
      # The other tests hold x86-64 code, or need its tools.
      - name: Tests that hold for every CPU
        if: ${{ !cancelled() }}
        run: /usr/bin/python3 -m pytest -m portable tests/hazards
      - name: Commands and the leak scan
        if: ${{ !cancelled() }}
        run: >-
          /usr/bin/python3 -m pytest tests/platforms/test_any_system.py tests/inspect/test_random_heaps.py
          tests/launch/test_signals.py
