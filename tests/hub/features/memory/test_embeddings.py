"""Search by meaning, against a loopback service that answers as OpenAI's `/embeddings` does."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.harness import until

MEANINGS = [("dog", "puppy"), ("car", "vehicle"), ("tea", "drink")]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        service, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status, answer = service.status, {"error": {"message": "no"}}
        if self.path != "/v1/embeddings" or self.headers["Authorization"] != "Bearer sk-test-key":
            status = 401
        elif any("poison" in text or not text for text in body["input"]):
            status = 400
        elif status == 200:
            meanings = MEANINGS if body["model"] == "small" else [(), *MEANINGS[::-1]]
            vectors = [[float(any(w in text for w in words)) for words in meanings] for text in body["input"]]
            data = [{"object": "embedding", "index": n, "embedding": vector} for n, vector in enumerate(vectors)]
            answer = service.answer or {"object": "list", "data": data[::-1], "model": body["model"]}
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *args):
        pass


@pytest.fixture
def service(hub):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.status, server.answer = 200, None
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/v1"
        hub.configure(embeddings={"baseUrl": url, "model": "small", "apiKey": "sk-test-key"})
        hub.agent("echo ok")
        hub.write("memory/default/pet.md", "Rex is our dog")
        yield server
        server.shutdown()


def search(hub, query):
    return hub.send(f"/search {query}")["content"]


def test_search_goes_by_meaning_past_a_refused_text_and_a_change_of_model(hub, service):
    hub.start()
    for text in ("the car is red", "poison", "green tea"):
        hub.send(text)
    until(lambda: "the car is red" in search(hub, "vehicle") and "Rex" in search(hub, "puppy"))
    assert "tea" not in search(hub, "vehicle")
    assert "poison" in search(hub, "poison")
    hub.configure(embeddings=hub.read("settings.json")["embeddings"] | {"model": "large"})
    until(lambda: "Rex" in search(hub, "puppy"))
    assert "car" not in search(hub, "puppy")


@pytest.mark.parametrize(("status", "answer"), [(503, None), (400, None), (200, {"data": []})])
def test_words_work_during_an_outage_and_vectors_are_filled_in_after_it(hub, service, status, answer):
    service.status, service.answer = status, answer
    hub.start()
    until(lambda: "embeddings:" in hub.send("/status")["content"])
    assert "Rex" in search(hub, "dog")
    assert "Rex" not in search(hub, "puppy")
    service.status, service.answer = 200, None
    until(lambda: "Rex" in search(hub, "puppy"))
