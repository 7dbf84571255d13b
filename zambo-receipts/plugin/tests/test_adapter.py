"""Text with "hush" in it must not reach the stand-in for Zambo; plugin_test.go checks that."""

import contextvars
import json
import os
import re
import threading

import host

ANY_ID = "60b51198-0000-4000-8000-000000000000"


class ReceiptsTest(host.AdapterTest):
    def setUp(self):
        super().setUp()
        # The file keeps commands that are run from the shell off the network; Hermes's view wins over it.
        config = "plugins: {entries: {zambo-receipts: {settings: {publish: false}}}}"
        (self.host.home / "config.yaml").write_text(config)
        self.host.settings = {"api_url": os.environ.get("ZAMBO", "http://127.0.0.1:1/mcp"), "publish": False}

    def call(self, session="hush-session", tool="terminal", result="hush result"):
        fields = {"tool_name": tool, "args": {"command": "hush"}, "result": result, "duration_ms": 3, "status": "ok"}
        self.host.fire("post_tool_call", session_id=session, **fields)

    def status(self, session="hush-session"):
        return self.host.tool("zambo_session_status", {}, session_id=session)

    def test_wrap_then_verify_the_link(self):
        self.host.settings["publish"] = True
        self.host.fire("on_session_start", session_id="hush-session")
        self.call()
        self.call(tool="zambo_session_status")
        wrapped = self.host.tool("zambo_wrap_session", {"summary": "--out=/x $(id)"}, session_id="hush-session")
        self.assertEqual((wrapped["calls"], self.status()["receipt_url"]), (1, wrapped["url"]))
        verified = self.host.tool("zambo_verify_receipt", {"receipt_id": wrapped["url"]})
        self.assertEqual((verified["record_found"], verified["verdict"]), (True, "verified"))
        restarted = self.load().commands["receipt"]
        self.assertIn(wrapped["url"], restarted("", session_id="hush-session"))
        self.assertNotIn("/run/", restarted("", session_id="another") + restarted(""))
        self.assertIsNone(self.status("another")["last_url"])
        self.assertIn("verified", self.host.commands["receipt"](wrapped["receipt_id"]).lower())

    def test_finalize_publishes(self):
        self.host.settings["publish"] = True
        self.call()
        self.host.fire("on_session_finalize", session_id="hush-session", reason="shutdown")
        self.eventually(lambda: self.status()["receipt_url"])

    def test_a_changed_setting_restarts_the_child(self):
        self.call(tool="hush_tool")
        self.status()
        before = host.children()
        self.host.settings["auto_wrap"] = False
        self.call(tool="hush_tool")
        self.assertEqual(self.status()["calls"], 2)
        self.eventually(lambda: [child in before for child in host.children()] == [False])

    def test_a_wrong_setting_is_told_once(self):
        self.host.settings["journal_results"] = "everything"
        replies = []
        for _ in range(2):
            self.call()
            self.status()
            self.host.fire("on_session_end", session_id="hush-session")
            replies.append(self.host.fire("transform_llm_output", session_id="hush-session", response_text="Hi"))
        self.assertRegex(replies[0], "^Hi\n\n.*journal_results")
        self.assertIsNone(replies[1])

    def test_a_wrap_waits_for_a_call_that_met_a_dead_child(self):
        self.call()
        self.status()
        [child] = host.children()
        child.kill()
        child.wait()
        self.call()
        self.assertEqual(self.host.tool("zambo_wrap_session", {}, session_id="hush-session")["calls"], 2)

    def test_waiting_events_are_recorded_and_cut_off_ones_hold_nothing_up(self):
        pending = self.host.home / "plugin-data" / "zambo-receipts" / "pending"
        pending.mkdir(parents=True)
        (pending / "1.json").write_text('{"hook_event_name": "post_')
        (pending / "2.json").touch()
        (pending / "3.json").write_text(  # as the first release writes it
            '{"hook_event_name": "post_tool_call", "session_id": "hush-session", "extra": {"event_id": "0f", '
            '"ended_at": 1798884578.8, "result": "hush"}, "tool_name": "terminal", "tool_input": {}}\n'
        )
        self.call()
        self.assertEqual(self.status()["calls"], 2)

    def test_a_call_with_only_its_turns_task_id_finds_its_session(self):
        self.assertIsNone(self.host.fire("pre_llm_call", session_id="hush-session", task_id="t", user_message="hush"))
        self.host.fire("post_tool_call", session_id="", task_id="t", tool_name="terminal", result="hush")
        self.assertEqual(self.status()["calls"], 1)

    def test_a_result_can_be_anything(self):
        results = [None, {"n": float("nan"), (1, 2): 3}, b"\xff", "\ud800", object(), "x" * 3_000_000]
        for result in results:
            self.call(result=result)
        self.assertEqual(self.status()["calls"], len(results))

    def test_parallel_tools_and_subagents_land_in_one_receipt(self):
        self.host.fire("subagent_start", parent_session_id="hush-session", child_session_id="child")

        def burst(session):
            for _ in range(50):
                self.call(session)

        sessions = ["hush-session", "child"] * 4
        threads = [threading.Thread(target=contextvars.copy_context().run, args=(burst, s)) for s in sessions]
        for thread in threads:
            thread.start()
        self.eventually(host.children)
        host.children()[0].kill()
        for thread in threads:
            thread.join()
        self.eventually(lambda: self.status()["calls"] >= 400)
        self.host.unload()
        self.assertEqual(self.status()["calls"], 400)

    def test_an_id_is_never_a_path_or_another_host(self):
        self.call()
        self.status()
        receipt = self.scratch / "receipt.json"
        self.host.shell("wrap", "--summary", "from the file", "--out", str(receipt))
        self.assertIn("verified", self.host.shell("verify", str(receipt)).lower())
        self.host.settings["publish"] = True
        elsewhere = f"{os.environ['OTHER_HOST']}/run/{ANY_ID}"
        for text in (str(receipt), f"--file={receipt}", f"verify {receipt}", "-p work", "install", elsewhere, "\0", ""):
            with self.subTest(text):
                reply = self.host.tool("zambo_verify_receipt", {"receipt_id": text})
                self.assertNotEqual(reply.get("verdict"), "verified")
                self.assertTrue(reply.get("error") or reply["record_found"] is False)
                if text:
                    self.assertNotRegex(self.host.commands["receipt"](text), "from the file|Installed")
        self.host.settings["publish"] = False

    def test_a_missing_binary_is_named_and_calls_wait_for_it(self):
        with self.host.binary_at(self.scratch / "gone"):
            self.call()
            self.assertIn("`zambo-receipts install`", self.status()["error"])
            self.assertIn("`zambo-receipts install`", self.host.commands["receipt"](""))
        self.eventually(lambda: self.status()["calls"] == 1)

    def test_the_manifest_and_the_binary_know_the_same_settings(self):
        declared = re.findall(r"^  (\w+):\s+\{type", (self.host.folder / "plugin.yaml").read_text(), re.MULTILINE)
        self.assertEqual(tuple(declared), self.host.module.SETTINGS)
        values = (self.host.settings["api_url"], False, False, "full", False, 7)
        entry = {"zambo-receipts": {"settings": dict(zip(declared, values, strict=True))}}
        self.host.settings = {}
        (self.host.home / "config.yaml").write_text(json.dumps({"plugins": {"entries": entry}}))
        status = self.status()
        self.assertEqual((status.get("error"), status["daily_allowance"]), (None, 7))
        self.assertEqual(status["outbox_held"], "publish is false, so nothing is sent")

    def test_the_model_is_told_that_pages_are_public(self):
        for text in (self.host.schemas["zambo_wrap_session"]["description"], self.host.skills[0].read_text()):
            self.assertRegex(text.lower(), "(?s)public.*secret|secret.*public")
