# Builds the packages for each platform and keeps them as artifacts. It publishes nothing.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  packages:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-22.04, ubuntu-22.04-arm, macos-15-intel, macos-15]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: rustup toolchain install stable --profile minimal && rustup default stable
      - if: runner.os == 'macOS'
        run: brew install git-lfs git-crypt gnu-sed && cargo test --workspace --locked
      - run: packaging/build dist
      - uses: actions/upload-artifact@v4
        with:
          name: jkz-${{ matrix.runner }}
          path: dist
