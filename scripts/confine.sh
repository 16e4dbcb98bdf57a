#!/bin/sh
# Runs a command so that it can read only ROOT, write only OUT, and connect only to HOST:PORT.
# It needs Linux, bubblewrap and socat. Folders must be given by their full paths.
#
#   confine.sh HOST PORT ROOT OUT PROGRAM [ARGUMENT]...
set -eu
host=$1 port=$2 root=$3 out=$4 program=$5
shift 5
door=$(mktemp -d)

# The sandbox has no network. Its one way out is this socket, which leads to the provider.
socat "UNIX-LISTEN:$door/socket,fork" "TCP:$host:$port" </dev/null >&2 &
relay=$!
trap 'kill $relay; rm -r "$door"' EXIT
echo "127.0.0.1 $host" >"$door/hosts"

# Inside, the provider's name leads to a second relay. TLS passes through both unopened.
# shellcheck disable=SC2016
bwrap --unshare-all --die-with-parent --new-session --uid 0 --cap-drop ALL --cap-add CAP_NET_BIND_SERVICE \
	--ro-bind /usr /usr --ro-bind-try /bin /bin --ro-bind-try /lib /lib --ro-bind-try /lib64 /lib64 \
	--ro-bind-try /etc/ssl/certs /etc/ssl/certs --ro-bind "$door/hosts" /etc/hosts --ro-bind "$door" /door \
	--dev /dev --proc /proc --ro-bind "$root" "$root" --bind "$out" "$out" --ro-bind "$program" /program \
	--remount-ro / --chdir / sh -c '
		socat "TCP-LISTEN:$0,bind=127.0.0.1,fork" UNIX-CONNECT:/door/socket >&2 &
		until grep -q " 0A " /proc/net/tcp && [ -S /door/socket ]; do kill -0 $! || exit 1; sleep 0.05; done
		exec /program "$@"' "$port" "$@"
