name: Release

on:
  push:
    tags: ["v[0-9]+.*"]

permissions:
  contents: write

jobs:
  draft:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - name: Check that cargo-binstall will find this release
        run: |
          package=$(cargo metadata --no-deps --format-version 1 | jq '.packages[0]')
          if [[ $GITHUB_REF_NAME != "v$(jq -r .version <<<"$package")" ]]; then
            echo "::error::The tag $GITHUB_REF_NAME is not the version in Cargo.toml."
            exit 1
          fi
          if [[ $(jq -r .repository <<<"$package") != "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" ]]; then
            echo "::warning::For cargo-binstall, set repository = \"$GITHUB_SERVER_URL/$GITHUB_REPOSITORY\" in Cargo.toml."
          fi
      - uses: taiki-e/create-gh-release-action@v1
        with:
          changelog: CHANGELOG.md
          draft: true

  binary:
    needs: draft
    strategy:
      matrix:
        include:
          # zig links against the glibc version in the suffix, so the program also runs on older servers.
          - { os: ubuntu-24.04, target: x86_64-unknown-linux-gnu.2.28, tool: cargo-zigbuild }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu.2.28, tool: cargo-zigbuild }
          - { os: macos-15-intel, target: x86_64-apple-darwin, tool: cargo }
          - { os: macos-15, target: aarch64-apple-darwin, tool: cargo }
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - uses: taiki-e/upload-rust-binary-action@v1
        id: upload
        with:
          bin: ostler
          target: ${{ matrix.target }}
          build-tool: ${{ matrix.tool }}
          profile: dist
          locked: true
          # cargo-binstall looks for this name, and for the program in a folder of the same name.
          archive: $bin-$tag-$target
          leading-dir: true
          include: README.md,CHANGELOG.md,LICENSE,config.example.toml,docs,themes
          checksum: sha256
      - name: Run the program from its archive
        env:
          ARCHIVE: ${{ steps.upload.outputs.archive }}
        run: |
          shasum -a 256 --check "$ARCHIVE.sha256"
          tar xzf "$ARCHIVE.tar.gz"
          "$ARCHIVE/ostler" sessions

  publish:
    needs: binary
    runs-on: ubuntu-latest
    steps:
      - run: gh release edit "$GITHUB_REF_NAME" --draft=false --repo "$GITHUB_REPOSITORY"
        env:
          GH_TOKEN: ${{ github.token }}
