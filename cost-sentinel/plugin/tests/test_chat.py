import os

from fixture import CostTest


class ChatTest(CostTest):
    def test_budget_commands_work(self):
        self.assertIn("$5.00", self.cost("SET 5 --per month"))
        self.assertIn("$5.00", self.cost(""))

    def test_chat_reaches_no_other_profile_path_or_host(self):
        work = self.host.home / "profiles" / "work"
        work.mkdir(parents=True)
        marker = self.scratch / "marker"
        for text in (
            "-p work install",
            "install --all-profiles",
            "status --profile=work",
            "log -pwork",
            "fleet join postgres://127.0.0.1:1/db",
            "hook",
            "chat",
            f"status; touch {marker}",
            f"set $(touch {marker})",
            f"report --csv > {marker}",
            "set \0 \ud800",
        ):
            with self.subTest(text):
                self.assertNotIn("127.0.0.1", self.cost(text))
                self.assertEqual((os.listdir(work), marker.exists()), ([], False))

    def test_the_tool_keeps_days_within_bounds(self):
        echo = self.script("""echo "{\\"argv\\": \\"$*\\"}" """)
        with self.host.binary_at(echo):
            for given, passed in ((None, 7), (30, 30), ("30", 30), (30.0, 30), (500, 90), (0, 1), (-3, 1)):
                self.assertIn(f"--days={passed} ", self.host.tool("cost_report", {"days": given})["argv"])
        self.assertIn("days", self.host.tool("cost_report", {"days": "1 --profile=work"})["error"])

    def test_the_tool_spends_no_tokens_on_indentation(self):
        self.assertNotRegex(self.host.tools["cost_report"]({}), r"\n|  ")

    def test_a_missing_binary_is_named(self):
        with self.host.binary_at(self.scratch / "gone"):
            self.assertIn("`cost-sentinel install`", self.cost("status"))
            self.assertIn("`cost-sentinel install`", self.report()["error"])
