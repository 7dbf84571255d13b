import dataclasses
import json
import threading
import uuid
from decimal import Decimal
from types import SimpleNamespace

import host

MODEL = "test-model"  # $0.10 a call, once CostTest has priced it
USAGE = {"input_tokens": 1000, "output_tokens": 0}


@dataclasses.dataclass
class CanonicalUsage:
    input_tokens: int = 0
    output_tokens: int = 0
    reasoning_tokens: int = 0
    raw_usage: object = None

    @property
    def total_tokens(self):
        return self.input_tokens + self.output_tokens


class Engine:
    """Hermes's pricing engine. Its table is old, and it answers only while `running` is set."""

    models = ("engine-model", "gpt-4o")

    def __init__(self):
        self.running = threading.Event()
        self.running.set()
        host.provide(
            "agent.usage_pricing",
            CanonicalUsage=CanonicalUsage,
            normalize_usage=lambda usage, **_: CanonicalUsage(usage["input_tokens"], usage["output_tokens"]),
            estimate_usage_cost=self.estimate,
        )

    def estimate(self, model, usage, **_):
        self.running.wait()
        amount = Decimal("2.5E-7") * usage.input_tokens if model in self.models else None
        if amount and usage.raw_usage.get("service_tier") == "ultrafast":
            amount *= 5
        return SimpleNamespace(
            amount_usd=amount, status="estimated", source="official_docs_snapshot", pricing_version="2026-03"
        )


class CostTest(host.AdapterTest):
    def setUp(self):
        self.engine = Engine()
        self.sent = 0
        super().setUp()
        self.host.shell("price", MODEL, "--input", "100", "--output", "100")

    def ids(self, **changes):
        route = {"model": MODEL, "provider": "custom", "base_url": "https://relay.example/v1"}
        ids = {"session_id": "s1", "turn_id": "t1", "api_request_id": uuid.uuid4().hex, "platform": "cli"}
        return route | ids | {"api_mode": "chat_completions"} | changes

    def request(self, finish="stop", says=None, **changes):
        """Go through one model request as Hermes does; return the refusal, if any."""
        ids = self.ids(**changes)
        reply = SimpleNamespace(**{"usage": USAGE, "choices": [SimpleNamespace(finish_reason=finish)]} | (says or {}))

        def provider(_request):
            self.sent += 1
            return reply

        self.host.fire("pre_api_request", **ids, approx_input_tokens=1000, user_message="private prompt")
        response = self.host.fire("llm_execution", **ids, request={"messages": "private prompt"}, next_call=provider)
        if finish == "stop":
            usage = response.usage and USAGE
            self.host.fire("post_api_request", **ids, usage=usage, assistant_message="private reply")
        return None if response is reply else response

    def refusal_text(self, **changes):
        response = self.request(**changes)
        return response and response.choices[0].message.content

    def cost(self, text):
        return self.host.commands["cost"](text)

    def report(self):
        return self.host.tool("cost_report", {"include_errors": True})

    def stored(self):
        """The report as a shell sees it."""
        return json.loads(self.host.shell("report", "--json"))
