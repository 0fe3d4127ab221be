name: Wheels

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  sources:
    name: Sources of the command's libraries
    runs-on: ubuntu-24.04
    container: debian:12
    steps:
      - run: apt-get update -qq && apt-get install -y -qq --no-install-recommends git ca-certificates dpkg-dev
      - uses: actions/checkout@v4
      - run: scripts/bundle gather && tar -czf bundle.tar.gz build-bundle
      - uses: actions/upload-artifact@v4
        with:
          name: bundle
          path: bundle.tar.gz

  native:
    name: Build and test on ${{ matrix.system }}
    needs: sources
    runs-on: ${{ matrix.system }}
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-24.04, ubuntu-24.04-arm, macos-14, macos-15-intel]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: bundle
      - run: tar -xzf bundle.tar.gz && rm bundle.tar.gz
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install 'cibuildwheel~=4.4' && cibuildwheel --output-dir dist
      - uses: actions/upload-artifact@v4
        with:
          name: wheels-${{ matrix.system }}
          path: dist/*.whl

  windows:
    name: Cross-build for Windows
    runs-on: ubuntu-24.04
    container: debian:12
    steps:
      - run: apt-get update -qq && apt-get install -y -qq --no-install-recommends git ca-certificates
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: scripts/windows-wheel build
      - uses: actions/upload-artifact@v4
        with:
          name: wheels-windows
          path: dist/*.whl

  windows-test:
    name: Test on Windows
    needs: windows
    runs-on: windows-2022
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: wheels-windows
          path: dist
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: |
          pip install "$(echo dist/*.whl)[plot,onnx,cvxpy,dask]" pytest hypothesis pandas 'dask[dataframe]' onnxruntime
          karush train tests/data/clean.svm model
          pytest -q tests/python -m 'not checkout'
