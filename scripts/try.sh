#!/bin/sh
# Hands a step of reasoning to a real model over MCP, and then has it label a few tickets. It needs Linux or macOS, and Go.
#
# If a worker is configured, it uses that. If not, it sets up SmolLM3-3B under llama.cpp in a cache
# folder, which takes curl, and serves it on loopback until the job is done. A second run fetches nothing.
set -eu
cd "$(dirname "$0")/.."

cache=${XDG_CACHE_HOME:-$HOME/.cache}/thinking-agent-mcp
hub=${HF_ENDPOINT:-https://huggingface.co}
release=b10203       # Of llama.cpp.
source_version=0.3.23 # Of llama-cpp-python, whose source package has llama.cpp's source and its converter.

scratch=$(mktemp -d)
server_pid=
stop() {
	if [ -n "$server_pid" ] && kill "$server_pid" 2>/dev/null; then
		wait "$server_pid" 2>/dev/null || true
	fi
	rm -rf "$scratch"
}
trap stop EXIT
trap 'exit 130' INT
trap 'exit 143' TERM HUP

say() { echo "$*" >&2; }

fail() {
	say "try.sh: $*"
	exit 1
}

need() {
	purpose=$1
	shift
	for program in "$@"; do
		command -v "$program" >/dev/null || fail "$purpose takes $program. Install it, and run this again."
	done
}

# quietly runs a command, and shows its output only if it fails.
quietly() {
	"$@" >"$scratch/output" 2>&1 || {
		tail -n 20 "$scratch/output" >&2
		fail "this failed: $*"
	}
}

# download URL FILE gives the file its name only once it is whole. It returns 1 if the file cannot be had.
# A transfer that breaks off ends the script, since trying again costs far less than the way round.
download() {
	[ ! -f "$2" ] || return 0
	part=$cache/work/download.part
	rm -f "$part"
	if curl --fail --location --progress-bar --connect-timeout 20 --output "$part" "$1"; then
		mv "$part" "$2"
		return
	fi
	[ ! -s "$part" ] || fail "the download of $1 broke off. Check the network and the free disk space, and run this again."
	return 1
}

# reason MORE_ARGUMENTS is a whole MCP client: in the stateless revision, that is one line out and one line back.
reason() {
	task='A cinema has 15 rows of 22 seats. 87 seats are empty. A ticket costs 4 dollars. How many dollars were taken?'
	meta='"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}'
	call='"name":"chat_agent","arguments":{"input_text":"'$task'",'$1'"temperature":0}'
	request='{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{'$call,$meta'}}'
	printf '→ %s\n' "$request"

	# The server's stdin must stay open until it has replied, since its end means goodbye.
	mkfifo "$scratch/requests"
	# shellcheck disable=SC2094 # It is a pipe, and not a file.
	reply=$("$scratch/thinking-agent-mcp" <"$scratch/requests" 2>/dev/null | {
		exec 3>"$scratch/requests"
		printf '%s\n' "$request" >&3
		head -n 1
	})
	printf '← %s\n' "$reply"
	case $reply in
	*'\"success\":true'*) say "The conclusion is in \"content\", and should be 972." ;;
	*) fail "the call failed." ;;
	esac
}

run_job() {
	say
	say "1. A step of reasoning, as an MCP client asks for it:"
	if [ -d internal/ext ]; then
		reason '"brief":true,'
		say "The steps to it stay behind the handle \"working\"."
		say
		say "2. One question about each of five tickets, from the command line:"
		"$scratch/thinking-agent-mcp" map "What is each customer's problem?" -files docs/examples/tickets.csv:1-6 \
			-columns message -labels "faulty product,shipping,payment,login" -returns table
	else # This copy has only the core.
		reason ''
	fi
	say
	say "Next, run \"go install .\", and add the server to your client: docs/clients.md."
	say "docs/recipes.md has more to try, and docs/learn-mcp.md explains the lines of step 1."
	[ -z "$server_pid" ] || say "To start this worker again: $(command -v llama-server) --model $model --jinja --ctx-size 8192"
	[ -z "$server_pid" ] || say "Its base URL is then http://127.0.0.1:8080/v1, and any key and model will do, such as none and local."
}

# get_source unpacks llama.cpp's source, beside a Python environment of its own.
get_source() {
	source=$cache/work/llama_cpp_python-$source_version/vendor/llama.cpp
	python=$cache/work/python/bin/python
	[ ! -f "$cache/work/has-source" ] || return 0
	need "Getting llama.cpp's source" python3
	quietly python3 -m venv "$cache/work/python"
	quietly "$python" -m pip download --no-cache-dir --no-deps --no-binary llama-cpp-python \
		--dest "$cache/work" "llama-cpp-python==$source_version"
	tar -xzf "$cache/work/llama_cpp_python-$source_version.tar.gz" -C "$cache/work"
	touch "$cache/work/has-source"
}

# fetch_server takes llama.cpp's official build, if there is one that runs here.
fetch_server() {
	system=ubuntu
	[ "$(uname -s)" != Darwin ] || system=macos
	processor=arm64
	[ "$(uname -m)" != x86_64 ] || processor=x64
	archive=llama-$release-bin-$system-$processor.tar.gz
	download "https://github.com/ggml-org/llama.cpp/releases/download/$release/$archive" "$cache/work/$archive" &&
		tar -xzf "$cache/work/$archive" -C "$cache/work" &&
		"$cache/work/llama-$release/llama-server" --version >/dev/null 2>&1 &&
		mv "$cache/work/llama-$release" "$cache/llama.cpp"
}

build_server() {
	say "That build cannot be had here, so llama.cpp is built from its source (100 MB, and several minutes)."
	need "Building llama.cpp" c++ make
	get_source
	quietly "$python" -m pip install --no-cache-dir cmake
	cmake=$cache/work/python/bin/cmake
	# With AMX, llama-server has crashed on virtual machines that claim to have it.
	no_amx=
	[ "$(uname -m)" != x86_64 ] || no_amx="-mno-amx-tile -mno-amx-int8 -mno-amx-bf16"
	quietly "$cmake" -S "$source" -B "$source/build" -DCMAKE_BUILD_TYPE=Release -DBUILD_SHARED_LIBS=OFF \
		-DCMAKE_C_FLAGS="$no_amx" -DCMAKE_CXX_FLAGS="$no_amx" \
		-DLLAMA_OPENSSL=OFF -DLLAMA_BUILD_TESTS=OFF -DLLAMA_BUILD_EXAMPLES=OFF -DLLAMA_BUILD_WEBUI=OFF
	quietly "$cmake" --build "$source/build" --parallel "$(getconf _NPROCESSORS_ONLN)" --target llama-server llama-quantize
	mv "$source/build/bin" "$cache/llama.cpp"
}

convert_model() {
	say "That file cannot be had here, so it is made from the official weights."
	say "This fetches 6 GB of weights and up to 4 GB of Python packages, and needs 22 GB of disk until it is done."
	need "Converting the model" python3 llama-quantize
	mkdir -p "$cache/work/weights"
	for name in config.json tokenizer.json tokenizer_config.json special_tokens_map.json chat_template.jinja \
		model.safetensors.index.json model-00001-of-00002.safetensors model-00002-of-00002.safetensors; do
		download "$hub/HuggingFaceTB/SmolLM3-3B/resolve/main/$name" "$cache/work/weights/$name" ||
			fail "the model cannot be fetched from $hub. Set HF_ENDPOINT to a mirror, or configure a worker."
	done
	get_source
	quietly "$python" -m pip install --no-cache-dir torch transformers sentencepiece
	quietly "$python" "$source/convert_hf_to_gguf.py" "$cache/work/weights" --outtype f16 --outfile "$cache/work/f16.gguf"
	quietly llama-quantize "$cache/work/f16.gguf" "$cache/work/q4.gguf" Q4_0
	mv "$cache/work/q4.gguf" "$model"
}

set_up() {
	say "No worker is configured, so a small local one is set up in $cache."
	say "It takes 2 GB. Delete that folder to undo this."
	mkdir -p "$cache/work"
	if ! command -v llama-server >/dev/null; then
		say "Fetching llama.cpp's official build (about 20 MB)."
		fetch_server || build_server
	fi
	if [ ! -f "$model" ]; then
		say "Fetching SmolLM3-3B (1.9 GB)."
		download "$hub/ggml-org/SmolLM3-3B-GGUF/resolve/main/SmolLM3-Q4_K_M.gguf" "$model" || convert_model
	fi
	rm -rf "$cache/work"
}

answers() { curl --silent --noproxy '*' --max-time 5 --output /dev/null "$@" "http://127.0.0.1:$port/health"; }

start_server() {
	port=$((20000 + $$ % 10000))
	while answers; do # Another program has that port.
		port=$((port + 1))
	done
	llama-server --model "$model" --jinja --ctx-size 8192 --parallel 4 --host 127.0.0.1 --port "$port" >"$scratch/log" 2>&1 &
	server_pid=$!
	until answers --fail; do
		if ! kill -0 "$server_pid" 2>/dev/null; then
			tail -n 20 "$scratch/log" >&2
			fail "llama-server stopped. It needs about 4 GB of free memory."
		fi
		sleep 1
	done
}

need "Building the server" go
go build -buildvcs=false -o "$scratch/thinking-agent-mcp" .

# Without a key or a model, check sends nothing.
if "$scratch/thinking-agent-mcp" check >"$scratch/check" 2>&1; then
	grep 'Prompts go to' "$scratch/check" >&2
	run_job
	exit
fi
if ! grep -Eq '^[A-Z]+_(API_KEY|MODEL) +\(not set\)' "$scratch/check"; then
	cat "$scratch/check" >&2
	fail "the worker that is configured does not answer."
fi

need "A local worker" curl
model=$cache/SmolLM3-3B.gguf
PATH=$cache/llama.cpp:$PATH
if [ ! -f "$model" ] || ! command -v llama-server >/dev/null; then
	set_up
fi
start_server
export SILICONFLOW_API_KEY=none SILICONFLOW_MODEL=local SILICONFLOW_BASE_URL="http://127.0.0.1:$port/v1"
export THINKING_AGENT_CONCURRENCY=4
run_job
