"""A stand-in for an LLM's endpoint, so that the how-to runs without one. It is no LLM, and reads no prompt.

It looks each word up in the made-up column `llm` of `with-llm.csv`, and says that 80 of 100 people would agree.
"""

import csv
import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

CLASSES = ("negative", "neutral", "positive")
ROWS = csv.DictReader(Path("with-llm.csv").read_text(encoding="utf-8").splitlines())
LABELS = {row["text"]: row["llm"] for row in ROWS}


class StandIn(BaseHTTPRequestHandler):
    def do_GET(self):
        self.reply("This is a stand-in, not an LLM.\n")

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        word = request["messages"][-1]["content"].splitlines()[1]
        split = {name: 80 if name == LABELS.get(word) else 10 for name in CLASSES}
        self.reply(json.dumps({"model": "stand-in", "choices": [{"message": {"content": json.dumps(split)}}]}))

    def reply(self, text):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *arguments):
        pass


if __name__ == "__main__":
    ThreadingHTTPServer.request_queue_size = 64
    ThreadingHTTPServer(("127.0.0.1", 8422), StandIn).serve_forever()
