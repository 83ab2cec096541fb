"""An HTTPS receiver that behaves as a Slack incoming webhook does."""

import json
import time

from tests.support.proxies import HttpServer

LONGEST_TEXT = {"header": 150, "section": 3000}


class Slack(HttpServer):
    """It answers in plain text, and allows a channel one message in `pause` seconds."""

    def __init__(self, tls, pause=0):
        super().__init__(tls)
        self.url = f"https://localhost:{self.port}/services/T0/B0/secret"
        self.pause, self.archived = pause, False
        self.messages, self.answers, self._free_at = [], [], 0

    def answer(self, method, path, headers, body):
        status, text = self._judge(path, headers, body)
        self.answers.append((time.monotonic(), status))
        return status, [("Retry-After", str(self.pause))] * (status == 429), text.encode()

    def _judge(self, path, headers, body):
        if not self.url.endswith(path):
            return 404, "no_service"
        if self.archived:
            return 410, "channel_is_archived"
        if time.monotonic() < self._free_at:
            return 429, "rate_limited"
        message = json.loads(body)
        if headers["Content-Type"] != "application/json" or not message.get("text"):
            return 400, "no_text"
        for block in message.get("blocks", ()):
            plain_enough = block["type"] != "header" or block["text"]["type"] == "plain_text"
            if not (plain_enough and 0 < len(block["text"]["text"]) <= LONGEST_TEXT[block["type"]]):
                return 400, "invalid_blocks"
        self._free_at = time.monotonic() + self.pause
        self.messages.append(message)
        return 200, "ok"
