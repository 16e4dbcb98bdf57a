#!/usr/bin/env python3
"""Runs the server inside real MCP hosts, with the entries in docs/clients.md.

    npm install --global @openai/codex opencode-ai @anthropic-ai/claude-code
    scripts/hosts.py BINARY [codex] [opencode] [claude]

Each host gets an empty home folder, and a network that has only loopback. A
script plays both its model and the worker, so no key is needed. Where a host
cannot be confined so (it takes Linux, unshare and ip), nothing is run.

The entries are used as they stand, except for the paths, the worker's URL and the
clock: the host's timeout and THINKING_AGENT_WAIT are both made shorter.

Codex treats a model that it knows differently, so the script goes by such a name.
Codex is also run without omit_tools_from, when it shows its model one line and no tool.
"""

import argparse
import json
import math
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

JSON = dict[str, Any]  # The hosts' wire formats are open-ended.
Call = tuple[str, JSON]

MANUAL = Path(__file__).resolve().parent.parent / "docs/clients.md"
HOSTS = ["codex", "opencode", "claude"]
TOOLS = ["chat_agent", "chat_agent_batch", "chat_agent_map", "chat_agent_wait"]
KNOWN_TO_CODEX = "gpt-5.5"
JOBS = ["reasoning", "draft", "search", "classify", "summarize", "translate", "edit", "files"]
TIMEOUT, SLOW, OUTAGE = 10, 25, 15  # Seconds: the host's timeout, and a job and an outage that outlive it.
ROWS = [f"{n},{'You have won a prize' if n % 2 else 'Lunch at noon?'} 行 {'and so on ' * 9}" for n in range(1, 601)]
LONG = "".join(f'{n} 行 "quoted"\n' for n in range(1, 6001))


def label(row: str) -> str:
    return "spam" if "prize" in row else "other"


def confidence(row: str) -> int:
    return 50 if int(row.split(",")[0]) % 3 == 0 else 90


class Model:
    """The host's model. It makes one tool call a turn, and judges what the host shows it."""

    def __init__(self, drafts: Path) -> None:
        self.drafts = drafts
        self.offered: list[str] = []
        self.prompt = ""
        self.verdicts: list[tuple[bool, str]] = []
        self.finished = False
        self.asked = 0
        self.refused = 0
        self.outage_began: float | None = None
        self.script = self.play()

    def worker_is_out(self, prompt: str) -> bool:
        """The outage begins when the map reaches its middle."""
        if self.outage_began is None and "| 300," in prompt:
            self.outage_began = time.monotonic()
        out = self.outage_began is not None and time.monotonic() < self.outage_began + OUTAGE
        self.asked += 1
        self.refused += out
        return out

    def next_call(self, last_result: str | None) -> Call | None:
        try:
            return next(self.script) if last_result is None else self.script.send(last_result)
        except StopIteration:
            return None

    def follow(self, tool: str, arguments: JSON) -> Generator[Call, str, list[JSON]]:
        replies: list[JSON] = []
        while not replies or "next" in replies[-1]:
            shown = yield ("chat_agent_wait", {"next": replies[-1]["next"]}) if replies else (tool, arguments)
            try:
                replies.append(json.loads(shown[shown.index("{"):]))
            except ValueError:
                self.verdicts.append((False, f"{tool} reached the model as {len(shown)} characters that are no result: {shown[:300]!r}"))
                return [{}]
        return replies

    def play(self) -> Generator[Call, str, None]:
        found = [tool for tool in TOOLS if any(name.endswith(tool) for name in self.offered)]
        self.verdicts.append((found == TOOLS, f"the model is offered {', '.join(found)}"))

        replies = yield from self.follow("chat_agent_batch", {"tasks": [{"input_text": "echo one"}, {"input_text": "echo two", "save_to": "two.txt"}]})
        saved = self.drafts / "two.txt"
        first = replies[-1].get("results", [{}])[0].get("content")
        self.verdicts.append((first == "one" and saved.exists() and saved.read_text() == "two", "a plan runs, and saves an answer"))

        replies = yield from self.follow("chat_agent", {"input_text": "step", "brief": True})
        for _ in range(2):
            replies = yield from self.follow("chat_agent", {"input_text": "step", "brief": True, "needs": [replies[-1].get("working")]})
        self.verdicts.append((replies[-1].get("content") == "3", "a chain of three steps goes on by its handles"))

        replies = yield from self.follow("chat_agent_map", {"files": ["mail.csv"], "input_text": "What is it?", "labels": ["spam", "other"],
                                                            "returns": "table", "save_to": "sorted.csv", "review": 200})
        saved = self.drafts / "sorted.csv"
        table = [f"{row},{label(row)},{confidence(row)},mail.csv:{n}" for n, row in enumerate(ROWS, 2)]
        self.verdicts.append((self.refused > 0 and saved.exists() and saved.read_text().splitlines()[1:] == table,
                              f"{len(ROWS)} rows become a saved table, through an outage of {OUTAGE} s that refused {self.refused} requests"))
        pages = [reply["unsure"] for reply in replies if "unsure" in reply]
        unsure = [entry for page in pages for entry in page]
        doubts = [f"mail.csv:{n}: {label(row)}, 50%: {row.strip()}" for n, row in enumerate(ROWS, 2) if confidence(row) == 50]
        self.verdicts.append((unsure == doubts, f"{len(unsure)} of {len(doubts)} entries of unsure reach the model, in {len(pages)} pages"))

        known = [entry.split(": ")[0] + ": spam" for entry in unsure]
        asked = self.asked
        replies = yield from self.follow("chat_agent_map", {"files": ["sorted.csv"], "labels": ["spam", "other"],
                                                            "returns": "table", "known": known, "save_to": "corrected.csv"})
        saved = self.drafts / "corrected.csv"
        table = [re.sub(r",\w+,50,(mail.csv:\d+)$", r",spam,100,\1", row) for row in table]
        self.verdicts.append((self.asked == asked and saved.exists() and saved.read_text().splitlines()[1:] == table,
                              f"{len(known)} corrections reach the table, with {self.asked - asked} requests to the worker"))

        replies = yield from self.follow("chat_agent", {"input_text": "slow"})
        self.verdicts.append((replies[-1].get("content") == "done", f"a job of {SLOW} s outlives a timeout of {TIMEOUT} s, in {len(replies)} calls"))

        replies = yield from self.follow("chat_agent", {"input_text": "long"})
        text = "".join(reply.get("content", "") for reply in replies)
        self.verdicts.append((text == LONG, f"{len(text.encode())} of {len(LONG.encode())} bytes reach the model, in {len(replies)} pages"))
        self.finished = True


def chunks(delta: JSON, finish: str) -> list[JSON]:
    return [{"id": "c", "choices": [{"index": 0, "delta": delta}]}, {"id": "c", "choices": [{"index": 0, "delta": {}, "finish_reason": finish}]}]


def worker(body: JSON) -> list[JSON]:
    prompt = body["messages"][-1]["content"]
    if prompt == "slow":
        time.sleep(SLOW)
    if "step by step" in prompt:
        before = max(map(int, re.findall(r"ANSWER: (\d+)", prompt)), default=0)
        return chunks({"content": f"One more.\nANSWER: {before + 1}"}, "stop")
    if "mail.csv" in prompt:
        tokens = [{"token": f"{n}: {label(row)}\n", "logprob": math.log(confidence(row) / 100)} for n, row in re.findall(r"(?m)^(\d+)\| (.*)", prompt)]
        return [{"choices": [{"delta": {"content": token["token"]}, "logprobs": {"content": [token]}}]} for token in tokens] + chunks({}, "stop")
    answer = {"slow": "done", "long": LONG}.get(prompt, prompt.removeprefix("echo "))
    return chunks({"content": answer}, "stop")


def chat_turn(model: Model, body: JSON) -> list[JSON]:
    """One turn in the Chat Completions API, which opencode speaks."""
    if not body.get("tools"):
        return chunks({"content": "A title"}, "stop")
    model.offered = [tool["function"]["name"] for tool in body["tools"]]
    results = [message["content"] for message in body["messages"] if message["role"] == "tool"]
    call = model.next_call(results[-1] if results else None)
    if call is None:
        return chunks({"content": "Done."}, "stop")
    function = {"name": "thinking-agent_" + call[0], "arguments": json.dumps(call[1])}
    return chunks({"tool_calls": [{"index": 0, "id": f"call{len(results)}", "type": "function", "function": function}]}, "tool_calls")


def responses_turn(model: Model, body: JSON) -> list[JSON]:
    """One turn in the Responses API, which Codex speaks."""
    model.prompt = "\n".join(part["text"] for item in body["input"] if item.get("type") == "message" for part in item["content"])
    groups = [group for group in body["tools"] if "thinking" in group.get("name", "")]
    model.offered = [tool["name"] for group in groups for tool in group["tools"]]
    results = [item["output"] for item in body["input"] if item.get("type") == "function_call_output"]
    texts = [result if isinstance(result, str) else "".join(part["text"] for part in result) for result in results]
    item: JSON = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}
    if groups and (call := model.next_call(texts[-1] if texts else None)):
        item = {"type": "function_call", "call_id": f"call{len(results)}", "namespace": groups[0]["name"], "name": call[0], "arguments": json.dumps(call[1])}
    return [{"type": "response.output_item.done", "item": item}, {"type": "response.completed", "response": {"id": "r"}}]


def messages_turn(model: Model, body: JSON) -> list[JSON]:
    """One turn in the Messages API, which Claude Code speaks."""
    block: JSON = {"type": "text", "text": ""}
    delta = {"type": "text_delta", "text": "Done."}
    if body.get("tools"):
        model.offered = re.findall(r"mcp__thinking-agent__\w+", json.dumps(body))  # Its tool search lists them in a message.
        parts = [part for message in body["messages"] if isinstance(message["content"], list) for part in message["content"]]
        results = [part["content"] for part in parts if part["type"] == "tool_result"]
        texts = [result if isinstance(result, str) else result[0]["text"] for result in results]
        if call := model.next_call(texts[-1] if texts else None):
            block = {"type": "tool_use", "id": f"call{len(results)}", "name": "mcp__thinking-agent__" + call[0], "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    usage = {"input_tokens": 1, "output_tokens": 1}
    return [{"type": "message_start", "message": {"id": f"m{time.monotonic_ns()}", "role": "assistant", "model": body["model"], "content": [], "usage": usage}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": "end_turn" if "text" in block else "tool_use"}, "usage": usage},
            {"type": "message_stop"}]


def encode(event: JSON) -> str:
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"


def serve(model: Model) -> str:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if self.path.startswith("/worker/"):
                if model.worker_is_out(body["messages"][-1]["content"]):
                    self.send_error(503, "Overloaded")
                    return
                events = worker(body)
            elif self.path.startswith("/v1/messages"):
                events = messages_turn(model, body)
            else:
                events = responses_turn(model, body) if self.path.endswith("/responses") else chat_turn(model, body)
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            self.wfile.write("".join(map(encode, events)).encode())

        def log_message(self, format: str, *args: Any) -> None:
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


@dataclass
class Stage:
    """Where one host runs."""

    binary: Path
    folder: Path
    origin: str

    def entry(self, heading: str) -> str:
        text = MANUAL.read_text().split(f"\n## {heading}\n")[1].split("```")[1].split("\n", 1)[1]
        return text.replace("/full/path/to/thinking-agent-mcp", str(self.binary)).replace("/full/path/to", str(self.folder)).replace("sk-…", "none")

    def write(self, name: str, text: str) -> None:
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)

    def codex(self, deferred: bool) -> tuple[list[str], dict[str, str]]:
        entry = self.entry("Codex")
        if deferred:
            entry = re.sub(r"omit_tools_from.*", "", entry)
        faster = int(re.findall(r"tool_timeout_sec = (\d+)", entry)[0]) / TIMEOUT
        entry = re.sub(r'(tool_timeout_sec = |_WAIT = ")(\d+)', lambda m: m[1] + str(int(m[2]) / faster), entry)
        self.write("home/.codex/config.toml", f"""
            model = "{KNOWN_TO_CODEX}"
            model_provider = "scripted"
            model_providers.scripted = {{name = "scripted", base_url = "{self.origin}/v1", wire_api = "responses"}}
            check_for_update_on_startup = false
            analytics.enabled = false
            feedback.enabled = false
            otel.metrics_exporter = "none"
            {entry}SILICONFLOW_BASE_URL = "{self.origin}/worker"
        """)
        return ["codex", "exec", "--skip-git-repo-check", "Go."], {}

    def opencode(self) -> tuple[list[str], dict[str, str]]:
        config = json.loads(self.entry("opencode"))
        entry = config["mcp"]["thinking-agent"]
        faster = entry["timeout"] / 1000 / TIMEOUT
        entry["timeout"] = TIMEOUT * 1000
        entry["environment"]["THINKING_AGENT_WAIT"] = str(int(entry["environment"]["THINKING_AGENT_WAIT"]) / faster)
        entry["environment"]["SILICONFLOW_BASE_URL"] = self.origin + "/worker"
        provider = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": self.origin + "/v1"}, "models": {"scripted": {}}}
        config |= {"model": "scripted/scripted", "provider": {"scripted": provider}, "autoupdate": False, "share": "disabled"}
        self.write("home/.config/opencode/opencode.json", json.dumps(config))
        off = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
        return ["opencode", "run", "Go."], {f"OPENCODE_DISABLE_{name}": "1" for name in off}

    def claude(self) -> tuple[list[str], dict[str, str]]:
        add = re.sub(r"_WAIT=\d+", f"_WAIT={TIMEOUT * 0.75} -e SILICONFLOW_BASE_URL={self.origin}/worker", self.entry("Claude Code"))
        add = add.replace("~/drafts", shlex.quote(str(self.folder / "drafts")))
        self.write("home/.claude.json", json.dumps({"projects": {str(self.folder / "project"): {"hasTrustDialogAccepted": True}}}))
        env = {"ANTHROPIC_BASE_URL": self.origin, "ANTHROPIC_API_KEY": "none", "MCP_TOOL_TIMEOUT": str(TIMEOUT * 1000),
               "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
        return ["sh", "-ec", add + "claude --print Go. --allowedTools mcp__thinking-agent"], env


def check(host: str, binary: Path, deferred: bool) -> Iterator[tuple[bool, str]]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        model = Model(folder / "drafts")
        model.drafts.mkdir(parents=True)
        stage = Stage(binary, folder, serve(model))
        stage.write("project/mail.csv", "\n".join(["id,subject", *ROWS]))
        command, env = {"codex": lambda: stage.codex(deferred), "opencode": stage.opencode, "claude": stage.claude}[host]()
        env |= {"HOME": str(folder / "home"), "PATH": os.environ["PATH"], "DO_NOT_TRACK": "1"}

        def run(*words: str) -> str:
            done = subprocess.run(["timeout", "600", *words], env=env, cwd=folder / "project", check=False, text=True,
                                  stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
            return done.stdout.strip()

        print(host, re.findall(r"\d[\d.]+", run(host, "--version"))[-1], "with its tools deferred" * deferred, flush=True)
        said = run(*command)
        if deferred:
            line = "".join(re.findall(r"(?m)^- mcp__thinking_agent: (.*)", model.prompt))
            yield line.endswith(".") and all(job in line for job in JOBS), f"the model is shown a whole line that names the jobs: {line}"
            return
        yield from model.verdicts
        if not model.finished:
            yield False, "the host stopped early:\n" + said[-2000:]


def confine() -> None:
    """Returns only in a process whose whole network is loopback."""
    if [name for _, name in socket.if_nameindex()] == ["lo"]:
        return
    unshare = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    if "HOSTS_UNSHARED" in os.environ or not shutil.which("unshare") or subprocess.run([*unshare, "true"], check=False).returncode:
        sys.exit("Nothing was run: a host cannot be confined to loopback here. That takes Linux, unshare, ip and user namespaces.")
    os.execvpe("unshare", [*unshare, sys.executable, *sys.argv], os.environ | {"HOSTS_UNSHARED": "1"})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("hosts", nargs="*", default=HOSTS)
    args = parser.parse_args()
    for host in args.hosts:
        if host not in HOSTS or not shutil.which(host):
            parser.error(f"{host} must be one of {', '.join(HOSTS)}, and be on the PATH")
    confine()
    failures = 0
    runs = [(host, False) for host in args.hosts]
    if "codex" in args.hosts:
        runs.append(("codex", True))
    for host, deferred in runs:
        for holds, what in check(host, args.binary.resolve(), deferred):
            failures += not holds
            print("  ok  " if holds else "  FAIL", what, flush=True)
    sys.exit(f"{failures} checks failed" if failures else 0)


if __name__ == "__main__":
    main()
