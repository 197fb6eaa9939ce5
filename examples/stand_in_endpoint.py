"""A stand-in for an LLM's endpoint, so that the how-to runs without one. It is no LLM, and reads no prompt.

It looks up each sentence's made-up answer in `stand-ins.json`, and says that 80 of 100 people would agree.
"""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

CLASSES = ("negative", "neutral", "positive")
LABELS = {text: answers["llm"] for text, answers in json.loads(Path("stand-ins.json").read_text()).items()}


class StandIn(BaseHTTPRequestHandler):
    def do_GET(self):
        self.reply("This is a stand-in, not an LLM.\n")

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        text = request["messages"][-1]["content"].splitlines()[1]
        split = {name: 80 if name == LABELS.get(text) else 10 for name in CLASSES}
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
