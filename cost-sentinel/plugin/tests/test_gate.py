import sqlite3

from fixture import MODEL, CostTest


class GateTest(CostTest):
    def test_block_mode_stops_a_turn_at_the_limit(self):
        self.cost("set 1")
        self.cost("block")
        refusals = [self.refusal_text() for _ in range(12)]
        self.assertEqual((self.sent, refusals[:10]), (10, [None] * 10))
        for part in ("$1.00", "/cost resume 2", "/cost set", "again"):
            self.assertIn(part, refusals[10])
        self.assertEqual(len(self.report()["recent"]), 10, "a refusal is not a call")
        self.assertEqual(self.host.fire("pre_llm_call", session_id="s1", model=MODEL)["action"], "block")
        self.cost("resume today")
        self.assertIsNone(self.request())

    def test_the_refusal_has_the_shape_of_each_api_mode(self):
        self.cost("set 0.1")
        self.cost("block")
        self.request()
        texts = {
            "chat_completions": lambda response: response.choices[0].message.content,
            "bedrock_converse": lambda response: response.choices[0].message.content,
            "anthropic_messages": lambda response: response.content[0].text,
            "codex_responses": lambda response: response.output[0].content[0].text,
        }
        for mode, text in texts.items():
            self.assertIn("/cost set", text(self.request(api_mode=mode)))
        self.assertEqual(self.sent, 1)

    def test_a_reply_that_hermes_does_not_report_counts(self):
        self.cost("set 0.2")
        self.cost("block")
        for _ in range(5):
            self.request(finish="length")
        self.assertEqual((self.sent, self.report()["today_spend_usd"]), (2, 0.2))

    def test_a_free_model_passes(self):
        self.cost("set 0.1")
        self.cost("block")
        self.cost("price llama3 --free")
        self.request()
        self.assertIsNone(self.request(model="llama3"))
        self.assertIsNone(self.request(model="unheard-of", base_url="http://127.0.0.1:11434/v1"))

    def test_a_subagent_spends_from_its_parents_session(self):
        self.cost("set 0.2 --per session")
        self.cost("block")
        self.request()
        self.host.fire("subagent_start", parent_session_id="s1", child_session_id="child", child_goal="private")
        self.request(session_id="child")
        self.assertIsNotNone(self.request())
        self.assertIsNone(self.request(session_id="other"))

    def test_a_failed_gate_refuses_only_in_block_mode(self):
        self.cost("set 100")
        failures = {"install": self.scratch / "gone", "no answer": self.script("exit 1")}
        for cause, binary in failures.items():
            with self.subTest(cause):
                self.host.unload()
                self.host.shell("block")
                with self.host.binary_at(binary):
                    refusal = self.refusal_text()
                    self.assertIn(cause, refusal)
                    self.assertIn("/cost warn", refusal)
                    self.host.shell("warn")
                    self.assertIsNone(self.request())
                    self.host.unload()
        self.eventually(lambda: self.report()["today_spend_usd"] == 0.2)

    def test_warn_is_the_way_past_a_damaged_ledger(self):
        self.cost("set 100")
        self.cost("block")
        ledger = self.host.home / "plugin-data" / "cost-sentinel" / "fleet.db"
        with sqlite3.connect(ledger) as db:
            db.execute("pragma wal_checkpoint(truncate)")
        db.close()
        ledger.write_bytes(b"not a database" * 1000)
        self.assertIn("fleet.db", self.refusal_text())
        self.cost("warn")
        self.assertIsNone(self.request())
        self.assertEqual(ledger.read_bytes(), b"not a database" * 1000)

    def test_a_warning_is_added_to_the_reply(self):
        self.cost("set 0.2")
        self.request()
        self.host.commands["cost"]("status")
        self.assertIsNone(self.host.fire("transform_llm_output", session_id="other", response_text="Hi"))
        self.assertRegex(self.host.fire("transform_llm_output", session_id="s1", response_text="Hi"), r"^Hi\n\n.*50%")
        self.assertIsNone(self.host.fire("transform_llm_output", session_id="s1", response_text="Hi"))

    def test_a_warning_is_posted_where_hermes_can(self):
        posted = []
        self.host.in_chat, self.host.posted = True, posted
        self.cost("set 0.2")
        self.request()
        self.request(model="unheard-of", base_url="http://127.0.0.1:11434/v1")
        self.assertEqual(["50%" in text for text in posted], [True])
        self.assertIsNone(self.host.fire("transform_llm_output", session_id="s1", response_text="Hi"))
