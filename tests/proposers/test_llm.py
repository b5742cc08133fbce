"""The language model's proposer, against a server on loopback."""

import json
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

KEY = "sk-never-to-be-shown-1234567890"
PROBLEM = """(declare-fun inv (Int Int Int) Bool)
(assert (forall ((n Int)) (=> (>= n 0) (inv 0 0 n))))
(assert (forall ((i Int) (t Int) (n Int)) (=> (and (inv i t n) (< i n)) (inv (+ i 1) (+ t 10) n))))
(assert (forall ((i Int) (t Int) (n Int)) (=> (and (inv i t n) (>= i n)) (= t (* 10 n)))))"""
REQUEST = json.dumps(
    {"version": 1, "id": 0, "problem": PROBLEM, "source": "while i < n: ...", "names": ["i", "t", "n"]}
)


@pytest.fixture
def converse(shell):
    """Run the proposer against a model that gives these replies in turn: a text, or an HTTP status."""

    def converse(*replies, requests=1):
        heard = []

        class Model(BaseHTTPRequestHandler):
            def do_POST(self):
                heard.append(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"])
                reply = replies[min(len(heard), len(replies)) - 1]
                choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": reply}}
                data = {"choices": [choice]} if isinstance(reply, str) else {"error": {"message": f"bad key {KEY}"}}
                self.send_response(200 if isinstance(reply, str) else reply)
                self.send_header("Content-Type", "application/json")
                self.send_header("Retry-After-Ms", "10")
                self.end_headers()
                self.wfile.write(json.dumps(data).encode())

            def log_message(self, *_):
                pass

        with HTTPServer(("127.0.0.1", 0), Model) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            address = f"http://127.0.0.1:{server.server_port}/v1"
            done = shell("proposer", "llm", "--model=openai/mock", "--api-base", address, "--rounds=3",
                         input=(REQUEST + "\n") * requests, env=os.environ | {"OPENAI_API_KEY": KEY})  # fmt: skip
            server.shutdown()
        assert done.returncode == 0 and KEY not in done.stdout + done.stderr
        return [json.loads(line)["candidates"] for line in done.stdout.splitlines()], heard, done.stderr

    return converse


def test_a_rate_limit_then_a_chatty_half_answer_then_the_rest(converse):
    chatty = "Sure (happy to help)! Try:\n```smt2\n(assert (= t (* 10 i)))\n```"
    [candidates], heard, _ = converse(429, chatty, "(<= i n)")
    assert len(candidates) == 2 and len(heard) == 3
    assert "while i < n" in heard[0][0]["content"] and PROBLEM in heard[0][0]["content"]
    assert "too weak: it allows the state i = " in heard[2][-1]["content"]


def test_an_error_costs_one_problem_and_useless_answers_end(converse):
    answers, heard, errors = converse(401, "(< i 3)", "I cannot tell.", requests=2)
    assert "AuthenticationError, status 401" in errors
    assert len(answers) == 1 and len(heard) == 4 and "A turn does not keep that" in heard[2][-1]["content"]


def test_there_is_no_default_model(cli):
    status, _, errors = cli("proposer", "llm")
    assert status == 2 and "--model" in errors
