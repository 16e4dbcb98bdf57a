#!/bin/sh
# Starts the bundle's binary for this system and processor.
case $(uname -s) in Darwin) os=darwin ;; *) os=linux ;; esac
case $(uname -m) in arm64 | aarch64) arch=arm64 ;; *) arch=amd64 ;; esac
binary=$(dirname "$0")/thinking-agent-mcp-$os-$arch
[ -x "$binary" ] || chmod +x "$binary" # Not every unzipper keeps the mode.
exec "$binary" "$@"
