name: checks

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.15"
      - run: .ci/run

  tests:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.15"
      - run: pip install -e ".[test]"
      - run: pytest -n auto

  speed:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v6
        with:
          python-version: "3.15"
      - run: pip install asv virtualenv
      - name: Compare the pull request with its base
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
        # Shared runners are noisy, hence the wide factor. asv has no samples to judge a tracked time
        # by, so only those tracked values count that repeat.
        run: |
          git branch --force main "$BASE"
          asv machine --yes
          asv continuous --factor 1.5 --interleave-rounds --split --show-stderr \
            --bench '\.time_|Trials\.track_' "$BASE" HEAD
