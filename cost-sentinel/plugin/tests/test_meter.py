import contextvars
import os
import sqlite3
import subprocess
import sys
import threading

import host
from fixture import MODEL, USAGE, CostTest


class MeterTest(CostTest):
    def side_call(self, **changes):
        self.host.fire("post_auxiliary_call", **({"model": MODEL, "usage": USAGE, "api_request_id": ""} | changes))

    def calls(self):
        return self.stored()["today_known_rows"]

    def test_the_engines_price_follows_the_call(self):
        self.engine.running.clear()
        self.request(model="engine-model")
        self.assertEqual(self.report()["assumed_usd"], 0.003)
        self.engine.running.set()
        self.eventually(lambda: self.report()["recent"][0]["cost_usd"] == 0.00025)
        self.assertEqual(self.report()["assumed_usd"], 0)

    def test_a_failure_and_its_retry_share_a_request_id(self):
        ids = self.ids()
        self.host.fire("pre_api_request", **ids)
        self.host.fire("api_request_error", **ids, error={"type": "Overloaded", "message": "later"})
        self.request(**ids)
        self.request(**ids)
        self.assertEqual(sorted(call["kind"] for call in self.report()["recent"]), ["error", "main", "main"])

    def test_no_conversation_text_reaches_the_binary(self):
        heard = self.scratch / "heard"
        with self.host.binary_at(self.script(f'while read -r line; do echo "$line" >>{heard}; echo {{}}; done')):
            self.request()
            self.host.fire("pre_llm_call", session_id="s1", user_message="private")
            self.host.fire("post_api_request", **self.ids(), moa_references=[{"model": "advisor", "output": "private"}])
            self.host.unload()
        self.assertIn("advisor", heard.read_text())
        self.assertNotIn("private", heard.read_text())

    def test_parallel_side_calls_survive_a_killed_child(self):
        def burst():
            for _ in range(50):
                self.side_call()

        threads = [threading.Thread(target=contextvars.copy_context().run, args=(burst,)) for _ in range(8)]
        for thread in threads:
            thread.start()
        for _ in range(3):
            self.eventually(host.children)
            for child in host.children():
                child.kill()
                child.wait()
            self.side_call()
        for thread in threads:
            thread.join()
        self.eventually(lambda: self.calls() >= 403)
        self.assertEqual(self.report()["today_known_rows"], 403)

    def test_one_gateway_serves_several_profiles(self):
        work = self.host.home / "profiles" / "work"
        work.mkdir(parents=True)
        for home, calls in ((work, 2), (self.host.home, 1)):
            host.current_home.set(home)
            for _ in range(calls):
                self.request()
            self.assertEqual(self.report()["today_known_rows"], calls)
        self.assertEqual(self.report()["fleet_today_rows"], 3)

    def test_a_locked_ledger_and_a_hard_exit_lose_nothing(self):
        def hermes_that_exits(ending):
            code = f"""
import os, pathlib, host
hermes = host.Host(pathlib.Path({str(self.host.home)!r}))
for _ in range(20):
    hermes.fire("post_auxiliary_call", model={MODEL!r}, usage={USAGE!r})
{ending}"""
            subprocess.run([sys.executable, "-c", code], check=True)

        hermes_that_exits("")
        self.assertEqual(self.calls(), 20)
        data = self.host.home / "plugin-data" / "cost-sentinel"
        lock = sqlite3.connect(data / "fleet.db", isolation_level=None)
        lock.execute("begin immediate")
        hermes_that_exits("hermes.fire('on_session_end'); os._exit(0)")
        lock.close()
        self.assertEqual({file.stat().st_mode & 0o777 for file in (data / "pending").iterdir()}, {0o600})
        self.eventually(lambda: self.report()["today_known_rows"] == 40 and not os.listdir(data / "pending"))

    def test_an_event_that_the_first_release_left_waiting_is_recorded(self):
        pending = self.host.home / "plugin-data" / "cost-sentinel" / "pending"
        pending.mkdir()
        (pending / "1798884578816234400-0f.json").write_text(
            '{"hook_event_name": "post_api_request", "session_id": "s1", "extra": {"event_id": "0f", '
            '"model": "test-model", "usage": {"input_tokens": 1000}}, "tool_name": null, "tool_input": null}\n'
        )
        self.assertEqual((self.report()["today_spend_usd"], os.listdir(pending)), (0.1, []))

    def test_an_event_that_kills_the_child_holds_up_no_other(self):
        heard = self.scratch / "heard"
        picky = f"while read -r line; do case $line in *poison*) exit 1;; esac; echo >>{heard}; echo {{}}; done"
        with self.host.binary_at(self.script(picky)):
            self.side_call(model="poison")
            self.side_call()
            self.eventually(heard.exists)
            self.host.unload()
        self.eventually(lambda: "poison" in [call["model"] for call in self.report()["recent"]])

    def test_the_desktop_hears_of_a_call_only_where_its_server_is_loaded(self):
        heard = []
        host.provide(
            "hermes_cli.plugin_events", broadcast_plugin_event=lambda *event: heard.append((*event[:2], self.calls()))
        )
        self.addCleanup(sys.modules.pop, "hermes_cli.plugin_events")
        self.side_call()
        host.provide("tui_gateway.server")
        self.addCleanup(sys.modules.pop, "tui_gateway.server")
        self.side_call()
        self.assertEqual(heard, [("cost-sentinel", "cost.updated", 2)])

    def test_no_key_and_no_long_error_waits_on_disk(self):
        with self.host.binary_at(self.scratch / "gone"):
            ids = self.ids(base_url="https://me:secret@relay.example:8443/v1/secret?key=secret")
            self.host.fire("api_request_error", **ids, error={"type": "Boom", "message": "x" * 400 + "secret"})
        [file] = (self.host.home / "plugin-data" / "cost-sentinel" / "pending").iterdir()
        self.assertIn("https://relay.example:8443", file.read_text())
        self.assertNotIn("secret", file.read_text())
