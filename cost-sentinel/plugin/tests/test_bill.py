"""What the provider would bill, against what the ledger has."""

import json
import os
import subprocess
import time
from types import SimpleNamespace

import host
from fixture import USAGE, CostTest

RELAY = "http://127.0.0.1:4000/v1"


def failure(*types, **members):
    """Return an exception of the first type, caused by one of the next, and so on."""
    error = type(types[0], (Exception,), members)()
    error.__cause__ = failure(*types[1:]) if types[1:] else None
    return error


class BillTest(CostTest):
    def recorded(self):
        """The cost of each call that was not a failure, oldest first, once the engine has had its say."""
        self.host.fire("on_session_end")
        return [call["cost_usd"] for call in reversed(self.stored()["recent"])]

    def fail_request(self, error, streams=(), tokens=1000, **changes):
        ids = self.ids(**changes)

        def provider(_request):
            for message in streams:
                self.host.fire("on_stream_start", turn_id="t1")
                self.host.fire("on_stream_end", turn_id="t1", finished=False, error=message)
            raise error

        self.host.fire("pre_api_request", **ids, approx_input_tokens=tokens)
        with self.assertRaises(type(error)):
            self.host.fire("llm_execution", **ids, request={}, next_call=provider)
        self.host.fire("api_request_error", **ids, error={"type": type(error).__name__, "message": "failed"})

    def shell_hook(self, name, session_id="", **extra):
        event = json.dumps({"hook_event_name": name, "session_id": session_id, "extra": extra})
        env = os.environ | {"HERMES_HOME": str(self.host.home)}
        subprocess.run([host.BINARY, "hook"], input=event, env=env, check=True, capture_output=True, text=True)

    def test_the_providers_own_charge_goes_first(self):
        for charge in (
            {"cost": 2.7},
            {"cost": 0.05, "is_byok": True, "cost_details": {"upstream_inference_cost": 1}},
            {"cost": {"request_cost": 0.005, "total_cost": 0.0071}},
            {"cost_in_usd_ticks": 37756000},
            {"cost": 0},
            {"cost": "unknown"},
        ):
            self.request(model="engine-model", says={"usage": USAGE | charge})
        self.assertEqual(self.recorded(), [2.7, 1.05, 0.0071, 0.0037756, 0, 0.00025])

    def test_thinking_that_only_the_total_shows_is_output(self):
        self.request(says={"usage": USAGE | {"total_tokens": 21000}})
        self.assertEqual(self.recorded(), [2.1])

    def test_the_price_book_beats_an_older_table_unless_that_knows_the_service_tier(self):
        for tier in (None, "priority", "ultrafast"):
            self.request(model="gpt-4o", says={"service_tier": tier})
        self.assertEqual(self.recorded(), [0.0025, 0.005, 0.00125])

    def test_an_alias_on_a_local_relay_costs_what_answered_and_is_then_gated(self):
        self.cost("set 0.004")
        self.cost("block")
        alias = {"model": "team-default", "base_url": RELAY}
        self.assertIsNone(self.request(**alias, says={"model": "gpt-4o"}))
        self.fail_request(KeyboardInterrupt(), **alias)
        self.assertIsNotNone(self.request(**alias))
        self.assertEqual(self.recorded(), [0.0025, 0.0025])

    def test_a_request_that_was_cut_off_costs_its_input(self):
        self.fail_request(KeyboardInterrupt())
        self.fail_request(failure("APIConnectionError", "RemoteProtocolError"), tokens=2000)
        self.request(finish="length", says={"id": "partial-stream-stub", "usage": None})
        self.assertEqual((self.recorded(), self.report()["assumed_usd"]), ([0.1, 0.2, 0.1], 0.4))

    def test_a_request_that_was_refused_costs_nothing_and_holds_nothing(self):
        self.cost("set 0.05")
        self.cost("block")
        self.fail_request(failure("RateLimitError", status_code=429))
        self.fail_request(failure("APIConnectionError", "ConnectError"), streams=["Connection error."] * 3)
        self.fail_request(failure("APITimeoutError", "ConnectTimeout"))
        self.assertEqual(self.recorded(), [])
        self.assertIsNone(self.request())

    def test_the_refusal_of_a_gate_that_does_not_work_costs_nothing(self):
        self.cost("block")
        with self.host.binary_at(self.scratch / "gone"):
            self.assertIsNotNone(self.request())
        self.assertEqual(self.recorded(), [])

    def test_each_stream_of_an_attempt_counts(self):
        streams = ["peer closed connection", "Connection error.", "peer closed connection"]
        self.fail_request(failure("RemoteProtocolError"), streams=streams)
        self.assertEqual(self.recorded(), [0.1, 0.1])

    def test_a_cut_request_is_as_much_cached_as_the_last_call(self):
        self.cost("price cached --input 100 --output 0 --cache-read 10")
        usage = {"input_tokens": 100, "cache_read_tokens": 900}
        self.host.fire("post_api_request", **self.ids(model="cached"), usage=usage)
        self.fail_request(KeyboardInterrupt(), tokens=2000, model="cached")
        self.assertEqual(self.recorded(), [0.019, 0.038])

    def test_the_summary_at_the_iteration_limit_counts_once(self):
        self.request()
        for _ in range(2):
            self.host.fire("on_session_end", session_id="s1", turn_id="t1", turn_exit_reason="max_iterations_reached")
        self.assertEqual(self.recorded(), [0.1, 0.1])

    def test_a_forked_sessions_request_counts_once(self):
        ids = self.ids(session_id="fork")
        self.host.fire("pre_auxiliary_call", **ids, approx_input_tokens=1000)
        self.host.fire("llm_execution", **ids, request={}, next_call=lambda _: SimpleNamespace(usage=USAGE))
        self.host.fire("post_auxiliary_call", **ids | {"session_id": "s1"}, usage=USAGE, aux_task="plugin_fork")
        self.assertEqual(self.recorded(), [0.1])

    def test_under_isolation_the_hold_stays_and_the_hooks_record(self):
        self.cost("set 0.15")
        self.cost("block")
        first, second = self.ids(api_request_id="t1:api:1"), self.ids(api_request_id="t1:api:2")
        for ids in (first, second):
            self.host.fire("pre_api_request", **ids, approx_input_tokens=1000)
            with self.assertRaises(RuntimeError):
                self.host.fire("llm_execution", **ids, request={}, next_call="<function>")
        self.assertIn("held", self.refusal_text(session_id="other", turn_id="t2"))
        self.host.fire("post_api_request", **first, usage={"input_tokens": 300})
        self.host.fire("on_session_end", session_id="s1", turn_id="t1", interrupted=True)
        self.assertEqual(self.recorded(), [0.03, 0.1])
        self.assertIsNone(self.request())

    def test_the_adapter_and_a_hooks_block_count_a_call_once(self):
        times = {"started_at": time.time() - 1, "ended_at": time.time()}
        main, side = self.ids() | times, self.ids(aux_task="title") | times
        self.request(**main)
        self.shell_hook("post_api_request", **main, usage=USAGE)
        self.shell_hook("post_auxiliary_call", **side, usage=USAGE)
        self.host.fire("post_auxiliary_call", **side, usage=USAGE)
        error = self.ids(error={"type": "RateLimitError", "message": "later"}) | times
        self.host.fire("api_request_error", **error)
        self.shell_hook("api_request_error", **error)
        self.assertEqual(sorted(call["kind"] for call in self.report()["recent"]), ["aux", "error", "main"])

    def test_the_turn_leaves_a_model_that_may_be_local_to_the_requests_gate(self):
        self.cost("set 0.1")
        self.cost("block")
        self.request()
        self.assertIsNone(self.host.fire("pre_llm_call", session_id="s1", model="llama3"))
        self.assertIsNotNone(self.request(model="llama3"))
        self.assertIsNotNone(self.request(model="llama3:cloud", base_url=RELAY))
        self.assertIsNone(self.request(model="llama3", base_url=RELAY))
