#!/usr/bin/env python3
"""Has a local model write four texts in five rounds each, and shows where the rounds join.

    scripts/joins.py BINARY http://127.0.0.1:11434/v1 MODEL          # with prefill
    scripts/joins.py BINARY http://127.0.0.1:11434/v1 MODEL --ask    # the model is asked to continue

A proxy between the server and the model records what each round was given. In
the output, ‖ marks a join. The one-round answer is there to compare with.
"""

import argparse
import json
import subprocess
import threading
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from os.path import commonprefix
from typing import Any

ROUNDS, TOKENS = 5, 48
TASKS = {
    "list": "Write a numbered list of 20 steps to mend a bicycle puncture, one sentence each.",
    "table": "Write a Markdown table of 25 European countries, with the columns Country, Capital, Currency and Language.",
    "go": "Write a Go function that parses a CSV line with quoted fields and escaped quotes, without encoding/csv. Comment each step.",
    "chinese": "请用中文写一篇五百字的散文，描写江南小镇的四季。",
}


def start_proxy(base_url: str, given: list[str]) -> str:
    """Adds to `given` the text so far of each request, and returns the proxy's URL."""

    class Proxy(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers["Content-Length"]))
            given.extend(m["content"] for m in json.loads(body)["messages"] if m["role"] == "assistant")
            request = urllib.request.Request(base_url + "/chat/completions", body, {"Content-Type": "application/json"})
            with urllib.request.urlopen(request) as reply:
                self.send_response(200)
                self.send_header("Content-Type", "text/event-stream")
                self.end_headers()
                self.wfile.write(reply.read())

        def log_message(self, format: str, *args: Any) -> None:
            pass

    proxy = ThreadingHTTPServer(("127.0.0.1", 0), Proxy)
    threading.Thread(target=proxy.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{proxy.server_port}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("binary", "base_url", "model"):
        parser.add_argument(name)
    parser.add_argument("--ask", action="store_true", help="use a dialect that has no prefill")
    args = parser.parse_args()

    given: list[str] = []
    env = {"SILICONFLOW_API_KEY": "none", "SILICONFLOW_MODEL": args.model, "SILICONFLOW_BASE_URL": start_proxy(args.base_url, given),
           "THINKING_AGENT_PROVIDER": "openai" if args.ask else "generic",
           "THINKING_AGENT_EXTRA_BODY": '{"chat_template_kwargs":{"enable_thinking":false}}'}

    def call(task: str, tokens: int, rounds: int) -> dict[str, Any]:
        flags = ["-json", "-temperature=0", f"-max_tokens={tokens}", f"-max_rounds={rounds}"]
        result: dict[str, Any] = json.loads(subprocess.run([args.binary, "call", *flags, task], env=env, stdin=subprocess.DEVNULL, capture_output=True, check=False).stdout)
        return result

    for name, task in TASKS.items():
        given.clear()
        result = call(task, TOKENS, ROUNDS)
        text = marked = result.get("content", "")
        for at in sorted({len(so_far) for so_far in given}, reverse=True):
            marked = marked[:at] + "‖" + marked[at:]
        print(f"=== {name}: {result.get('rounds')} rounds, notes {result.get('notes')} {result.get('error', '')}\n{marked}")
        if not args.ask:
            once = call(task, TOKENS * ROUNDS, 1).get("content", "")
            same = len(commonprefix([text, once]))
            print("--- equals the one-round answer" if text == once else f"--- differs from character {same}: {once[same:same + 80]!r}")
        print(flush=True)


if __name__ == "__main__":
    main()
