"""Versions of a model with a known ranking, and a webhook receiver on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd

from tests.support.samples import as_csv, interactions, profiles

GENRES = 5
ITEMS = 50
POLICY = {"rules": [{"metric": "stereotyping", "each": "gender", "max": 0.6, "max_worsening": 0.3}]}
BY_GENDER = {"group_by": ["gender"], "k": 5}


def version(seed=0, narrow=False, users=120):
    """Random likes and lists. With `narrow`, every woman's list holds one genre."""
    liking, listing = np.random.default_rng(0), np.random.default_rng(seed + 1)
    likes = [liking.choice(ITEMS, 6 + user % 9, replace=False) for user in range(users)]
    lists = [listing.choice(ITEMS, 5, replace=False) for _ in range(users)]
    if narrow:
        lists[::2] = [GENRES * listing.choice(ITEMS // GENRES, 5, replace=False) for _ in lists[::2]]
    return {
        "ratings": profiles(likes),
        "recommendations": interactions(lists),
        "users": pd.DataFrame(
            {"user_id": [f"u{n}" for n in range(users)], "gender": np.resize(["F", "M"], users)}
        ),
        "items": pd.DataFrame({"item_id": range(ITEMS), "genres": [f"g{n % GENRES}" for n in range(ITEMS)]}),
    }


GOOD, WORSE, GOOD_AGAIN = (as_csv(frames) for frames in (version(0), version(1, narrow=True), version(2)))


def post_snapshot(service, files, **fields):
    parts = {role: (f"{role}.csv", content) for role, content in files.items()}
    response = service.http.post("/v1/snapshots", files=parts, data={"model": "feed"} | fields)
    assert response.status_code == 201, response.text
    return response.json()


def created(service, path, **body):
    response = service.http.post(path, json=body)
    assert response.status_code == 201, response.text
    return response.json()


class Receiver:
    """Holds its port, but refuses connections until `start`. It answers `statuses`, then 200."""

    def __init__(self, statuses=()):
        self.requests, self.statuses, receiver = [], list(statuses), self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                receiver.requests.append((self.path, dict(self.headers), body))
                self.send_response(receiver.statuses.pop(0) if receiver.statuses else 200)
                self.send_header("Location", f"{receiver.url}/elsewhere")
                self.end_headers()

            def log_message(self, *_):
                pass

        self.server, self.thread = (
            ThreadingHTTPServer(("127.0.0.1", 0), Handler, bind_and_activate=False),
            None,
        )
        self.server.server_bind()
        self.port = self.server.server_address[1]
        self.url = f"http://127.0.0.1:{self.port}/hook"

    def start(self):
        self.server.server_activate()
        self.thread = threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True)
        self.thread.start()
        return self

    def payloads(self):
        return [json.loads(body) for _, _, body in self.requests]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.thread:
            self.server.shutdown()
        self.server.server_close()
