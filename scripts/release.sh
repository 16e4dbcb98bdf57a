#!/bin/sh
# Builds the release into dist/: the full and the core build for each platform, a bundle for
# Claude Desktop, and their checksums. It needs Go and zip, and no network.
#
# The same source and Go version give the same bytes in any folder.
set -eu
cd "$(dirname "$0")/.."
command -v zip >/dev/null || { echo "release.sh needs zip. Install it and run again." >&2; exit 1; }
export CGO_ENABLED=0 GOFLAGS='' GOPROXY=off GOAMD64=v1 GOARM64=v8.0 LC_ALL=C TZ=UTC

name=thinking-agent-mcp
version=$(GOOS='' GOARCH='' go run -buildvcs=false . -version | cut -d' ' -f2)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
rm -rf dist
mkdir dist "$stage/server"

build() { go build -trimpath -buildvcs=false -ldflags='-s -w -buildid=' "$@" .; }
for os in linux darwin windows; do
	for arch in amd64 arm64; do
		suffix=$os-$arch
		[ $os != windows ] || suffix=$suffix.exe
		export GOOS=$os GOARCH=$arch
		build -o "dist/$name-$suffix"
		build -tags core -o "dist/$name-core-$suffix"
	done
done

# A manifest chooses by system but not by processor. So launch.sh does that,
# and Windows gets the amd64 binary, which it can emulate on Arm.
cp "dist/$name"-linux-* "dist/$name"-darwin-* "dist/$name-windows-amd64.exe" bundle/launch.sh "$stage/server"
cp LICENSE "$stage"
sed "s/\"version\": \"0.0.0\"/\"version\": \"$version\"/" bundle/manifest.json >"$stage/manifest.json"
bundle=$PWD/dist/$name.mcpb
(
	cd "$stage"
	chmod 644 LICENSE manifest.json
	chmod 755 server/*
	touch -t 200001010000 LICENSE manifest.json server/*
	zip -q -X "$bundle" manifest.json LICENSE server/*
)

cd dist
if command -v sha256sum >/dev/null; then sha256sum "$name"*; else shasum -a 256 "$name"*; fi >SHA256SUMS
echo "Version $version, built with $(go env GOVERSION):"
cat SHA256SUMS
