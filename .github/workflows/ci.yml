name: CI

on: [push, pull_request]

permissions:
  contents: read

jobs:
  tox:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        include:
          - { python: "3.11", env: py311-test-alldeps }
          - { python: "3.12", env: py312-test }
          - { python: "3.13", env: py313-test }
          - { python: "3.11", env: py311-test-oldestdeps }
          - { python: "3.11", env: "codestyle,build_docs" }
    env:
      PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu
      PIP_CONSTRAINT: ${{ github.workspace }}/.ci/constraints.txt
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: pip install tox
      - run: tox -e ${{ matrix.env }}
