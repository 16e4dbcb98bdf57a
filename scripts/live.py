#!/usr/bin/env python3
"""Runs the server for real: a local model under llama-server, and the official MCP clients.

    scripts/live.py --gguf MODEL.gguf
    scripts/live.py --converter llama.cpp/convert_hf_to_gguf.py

With --converter it downloads a small chat model from Hugging Face and converts
it. It installs the clients, and all else that it needs, under --work.
"""

import argparse
import asyncio
import json
import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path
from typing import Any

JSON = dict[str, Any]

PROJECT = Path(__file__).resolve().parent.parent
MODELS = ["Qwen/Qwen3-0.6B", "HuggingFaceTB/SmolLM2-135M-Instruct", "openai-community/gpt2"]
NODE_PACKAGES = ["@modelcontextprotocol/sdk", "@modelcontextprotocol/client", "@modelcontextprotocol/inspector"]
QUESTION = {"input_text": "What is the capital of France?", "temperature": 0, "max_tokens": 24}
ENDLESS = {"input_text": "Write a very long story about a lighthouse keeper.", "max_tokens": 900, "seed": 3}

# One program for both generations of the TypeScript SDK. It prints what it saw as JSON.
NODE_CLIENT = """
const [pkg, binary, origin, question, endless] = process.argv.slice(2);
const old = pkg.endsWith("/sdk");
const { Client } = await import(old ? pkg + "/client/index.js" : pkg);
const { StdioClientTransport } = await import(old ? pkg + "/client/stdio.js" : pkg + "/stdio");
const client = new Client({ name: "live", version: "1" }, old ? {} : { versionNegotiation: { mode: "auto" } });
await client.connect(new StdioClientTransport({ command: binary, env: process.env, stderr: "ignore" }));
const call = (text, options) => {
  const params = { name: "chat_agent", arguments: JSON.parse(text) };
  return old ? client.callTool(params, undefined, options) : client.callTool(params, options);
};
const busy = async () => (await (await fetch(origin + "/slots")).json()).some((slot) => slot.is_processing);

const seen = { revision: client.getNegotiatedProtocolVersion?.(), progress: [] };
seen.tools = (await client.listTools()).tools.map((tool) => tool.name);
seen.answer = JSON.parse((await call(question)).content[0].text).content;
const cancel = new AbortController();
const onprogress = async ({ message }) => {
  if (message.includes("characters") && seen.progress.push(message) === 3) {
    seen.busy_before = await busy();
    cancel.abort();
  }
};
seen.cancelled = await call(endless, { signal: cancel.signal, onprogress }).then(() => false, () => cancel.signal.aborted);
await new Promise((done) => setTimeout(done, 2000));
seen.busy_after = await busy();
await client.close();
console.log(JSON.stringify(seen));
"""


def output(*command: str | Path, cwd: Path | None = None, env: dict[str, str] | None = None, stderr: int | None = None) -> str:
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE, cwd=cwd, env=env, stderr=stderr).stdout


def what_is_missing(args: argparse.Namespace) -> list[str]:
    fixes = {
        "go": "install Go 1.25 or later",
        "llama-server": "install llama.cpp, for example with: micromamba install -c conda-forge llama.cpp",
        "node": "install Node.js 22.19 or later",
        "npm": "it comes with Node.js",
    }
    missing = [f"{program}: {fix}" for program, fix in fixes.items() if not shutil.which(program)]
    if shutil.which("node") and [int(n) for n in output("node", "-v")[1:].split(".")[:2]] < [22, 19]:
        missing.append("a newer node: the Inspector needs 22.19 or later")
    if not any(path and path.is_file() for path in (args.gguf, args.converter)):
        missing.append("a model: give --gguf FILE, or --converter with convert_hf_to_gguf.py in a copy of llama.cpp's source")
    return missing


def convert_a_model(converter: Path, work: Path) -> Path:
    output(sys.executable, "-m", "pip", "install", "-q", "torch", "transformers", "sentencepiece", "protobuf")
    from huggingface_hub import snapshot_download

    for name in MODELS:
        gguf = work / (name.split("/")[1] + ".gguf")
        try:
            if not gguf.exists():
                weights = snapshot_download(name, allow_patterns=["*.json", "*.txt", "*.safetensors"])
                output(sys.executable, converter, weights, "--outtype", "q8_0", "--outfile", work / "partial.gguf", stderr=subprocess.STDOUT)
                (work / "partial.gguf").rename(gguf)
            return gguf
        except (OSError, subprocess.CalledProcessError) as error:
            print(f"passed over {name}: {type(error).__name__}")
    sys.exit("No model could be had. Give one with --gguf.")


class Live:
    """llama-server on loopback, and the server's binary pointed at it."""

    def __init__(self, gguf: Path, work: Path) -> None:
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        self.work, self.binary, self.origin, self.failures = work, work / "thinking-agent-mcp", f"http://127.0.0.1:{port}", 0
        self.settings = {"SILICONFLOW_API_KEY": "none", "SILICONFLOW_MODEL": gguf.stem, "SILICONFLOW_BASE_URL": self.origin + "/v1"}
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("THINKING_AGENT_")} | self.settings
        output("go", "build", "-o", self.binary, ".", cwd=PROJECT)
        # A cached prompt changes the arithmetic a little, and so what a seed gives.
        self.llama = subprocess.Popen(
            ["llama-server", "-m", gguf, "--host", "127.0.0.1", "--port", str(port), "-c", "1024", "-np", "1", "--no-cache-prompt", "--alias", gguf.stem],
            stdout=(work / "llama.log").open("w"), stderr=subprocess.STDOUT)

    def wait_until_ready(self) -> None:
        for _ in range(600):
            try:
                self.busy()
                return
            except OSError:
                if self.llama.poll() is not None:
                    break
                time.sleep(0.5)
        sys.exit(f"llama-server did not start; see {self.work / 'llama.log'}")

    def busy(self) -> bool:
        with urllib.request.urlopen(self.origin + "/slots") as reply:
            return any(slot["is_processing"] for slot in json.load(reply))

    def check(self, what: str, holds: object, evidence: object) -> None:
        self.failures += not holds
        print("ok  " if holds else "FAIL", what + ":", json.dumps(evidence, ensure_ascii=False), flush=True)

    def start_call(self, arguments: JSON, *flags: str, **settings: str) -> subprocess.Popen[str]:
        flags += tuple(f"-{name}={value if isinstance(value, str) else json.dumps(value)}" for name, value in arguments.items())
        return subprocess.Popen([self.binary, "call", *flags], env=self.env | settings, cwd=self.work, text=True,
                                stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE)

    def call(self, arguments: JSON, **settings: str) -> JSON:
        return dict(json.loads(self.start_call(arguments, "-json", **settings).communicate()[0]))

    def check_client(self, name: str, seen: JSON) -> None:
        self.check(name, "chat_agent" in seen["tools"] and seen["answer"] and len(seen["progress"]) >= 3
                   and seen["cancelled"] and seen.get("busy_before") and not seen["busy_after"], seen)

    async def python_client(self, mode: str) -> JSON:
        from mcp import Client, StdioServerParameters

        async with Client(StdioServerParameters(command=str(self.binary), env=self.settings | {"THINKING_AGENT_LOG_LEVEL": "error"}), mode=mode) as client:
            seen: JSON = {"revision": client.protocol_version, "tools": [tool.name for tool in (await client.list_tools()).tools], "progress": []}
            seen["answer"] = json.loads((await client.call_tool("chat_agent", QUESTION)).content[0].text).get("content")

            async def on_progress(_progress: float, _total: float | None, message: str) -> None:
                if "characters" in message:
                    seen["progress"].append(message)

            call = asyncio.create_task(client.call_tool("chat_agent", ENDLESS, progress_callback=on_progress))
            while len(seen["progress"]) < 3 and not call.done():
                await asyncio.sleep(0.02)
            seen["busy_before"], seen["cancelled"] = self.busy(), call.cancel()
            await asyncio.sleep(2)
            return seen | {"busy_after": self.busy()}

    def clients(self) -> None:
        from importlib.metadata import version

        output("npm", "install", "--silent", "--prefix", self.work, *NODE_PACKAGES)
        names = {p: f"{p} {json.loads((self.work / 'node_modules' / p / 'package.json').read_text())['version']}" for p in NODE_PACKAGES}
        (self.work / "client.mjs").write_text(NODE_CLIENT)
        for package in NODE_PACKAGES[:2]:
            seen = output("node", "client.mjs", package, self.binary, self.origin, json.dumps(QUESTION), json.dumps(ENDLESS), env=self.env, cwd=self.work)
            self.check_client(names[package], json.loads(seen))
        for mode in ("legacy", "auto"):
            self.check_client(f"Python mcp {version('mcp')}", asyncio.run(self.python_client(mode)))

        def inspect(*words: str) -> JSON:
            settings = [word for name, value in self.settings.items() for word in ("-e", f"{name}={value}")]
            return dict(json.loads(output(self.work / "node_modules/.bin/mcp-inspector", "--cli", self.binary, *settings, "--method", *words,
                                          cwd=self.work, env=self.env | {"HOME": str(self.work)}, stderr=subprocess.DEVNULL)))

        tools = [tool["name"] for tool in inspect("tools/list", "--strict")["tools"]]
        reply = inspect("tools/call", "--tool-name", "chat_agent", "--tool-arg", *(f"{name}={value}" for name, value in QUESTION.items()))
        answer = json.loads(reply["content"][0]["text"]).get("content")
        self.check(names[NODE_PACKAGES[2]], "chat_agent" in tools and answer, {"tools": tools, "answer": answer})

    def behaviour(self) -> None:
        boats = [self.call({"input_text": "Invent a name for a boat.", "temperature": 1.2, "max_tokens": 16, "seed": seed}).get("content") for seed in (7, 7, 8)]
        self.check("seeds 7, 7 and 8", boats[0] and boats[0] == boats[1] != boats[2], boats)

        sum_ = {"input_text": "What is 17 + 26?", "max_tokens": 200}
        if "thought" in str(self.call(sum_, THINKING_AGENT_PROVIDER="none").get("notes")):
            got = self.call(sum_)
            self.check("the switch stops thinking", got["success"] and "thought" not in str(got.get("notes")), got)
        else:
            print("skip the switch stops thinking: this model does not think")

        got = self.call({"input_text": "word " * 3000})
        self.check("a full context", (got.get("action"), got.get("status_code")) == ("fix_input", 400), got.get("error"))

        call = self.start_call(ENDLESS)
        assert call.stdout and call.stderr
        text = call.stdout.read(40)
        self.llama.kill()
        rest, errors = call.stdout.read(), call.stderr.read()
        self.check("killed in mid-answer", call.wait() == 1 and len(text) == 40 and "was lost" in errors, {"text": text + rest, "error": errors})
        self.llama.wait()
        got = self.call(QUESTION)
        self.check("called while dead", (got.get("type"), got.get("action")) == ("network", "retry"), got.get("error"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--gguf", type=Path, help="a chat model")
    parser.add_argument("--converter", type=Path, help="llama.cpp's convert_hf_to_gguf.py")
    parser.add_argument("--work", type=Path, default=Path.home() / ".cache/thinking-agent-mcp-live", help="default: %(default)s")
    args = parser.parse_args()
    if missing := what_is_missing(args):
        sys.exit("\n  ".join(["Missing:", *missing]))

    work = args.work.resolve()
    if Path(sys.prefix).resolve() != (work / "venv").resolve():
        if not (work / "venv").exists():
            output(sys.executable, "-m", "venv", work / "venv")
        os.execv(work / "venv/bin/python", [work / "venv/bin/python", *sys.argv])
    output(sys.executable, "-m", "pip", "install", "-q", "mcp>=2")

    gguf = args.gguf or convert_a_model(args.converter, work)
    print("model:", gguf.name, flush=True)
    live = Live(gguf, work)
    try:
        live.wait_until_ready()
        live.clients()
        live.behaviour()
    finally:
        live.llama.kill()
    sys.exit(f"{live.failures} checks failed" if live.failures else 0)


if __name__ == "__main__":
    main()
