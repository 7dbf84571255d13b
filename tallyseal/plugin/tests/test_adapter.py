import argparse
import contextlib
import hashlib
import io
import json
import os
import re
from unittest import mock

from host import AdapterTest

SOURCE = b"team,cents\nSecretTeam,40123\nSecretTeam,60000\nOther,5\n"
RIGHT = b"team,row_count,total_minor\nSecretTeam,2,100123\nOther,1,5\n"


class TallysealTest(AdapterTest):
    def setUp(self):
        super().setUp()
        self.job = self.scratch / "job"
        self.job.mkdir()
        (self.job / "source.csv").write_bytes(SOURCE)
        (self.job / "report.csv").write_bytes(RIGHT)
        digest = hashlib.sha256(SOURCE).hexdigest()
        self.host.settings = {"root": str(self.job), "source_sha256": digest}
        self.host.settings |= {"group_by": ["team"], "amount_column": "cents"}

    def hermes(self, *args):
        describe, handler = self.host.commands["tallyseal"]
        parser = argparse.ArgumentParser()
        describe(parser)
        with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.redirect_stderr(out):
            return handler(parser.parse_args(args)), out.getvalue()

    def test_the_tool_follows_the_settings_of_the_moment(self):
        self.assertEqual(self.host.tool("tallyseal_check", {}, session_id="s")["status"], "pass")
        self.host.settings["source_sha256"] = "a" * 64
        self.assertEqual(self.host.tool("tallyseal_check", {})["status"], "blocked")

    def test_the_model_can_change_nothing_and_see_no_value(self):
        (self.job / "report.csv").write_bytes(RIGHT.replace(b"100123", b"777"))
        for args in ({"explain": True}, {"root": "/"}, {"out": str(self.job / "x")}, {"job": ["a"]}):
            self.assertIn("the only argument is job", self.host.tool("tallyseal_check", args)["error"])
        self.assertEqual(self.host.tool("tallyseal_check", {"job": "--explain"})["code"], "bad_settings")
        reply = self.host.tool("tallyseal_check", {})
        self.assertEqual([issue["kind"] for issue in reply["issues"]], ["total_mismatch"])
        self.assertNotRegex(json.dumps(reply), r"SecretTeam|\b100123\b|\b777\b")
        self.assertEqual(sorted(os.listdir(self.job)), ["report.csv", "source.csv"])

    def test_the_tool_checks_and_describes_the_job_that_is_named(self):
        rules = {"report": "net.csv", "sum": ["cents"], "round": 2, "where": {"team": {"not": ["Other"]}}}
        net = {key: value for key, value in self.host.settings.items() if key != "amount_column"} | rules
        self.host.settings = {"jobs": {"gross": self.host.settings, "net": net}}
        self.assertIn('["gross" "net"]', self.host.tool("tallyseal_check", {})["reason"])
        self.assertEqual(self.host.tool("tallyseal_check", {"job": "gross"})["status"], "pass")

        reply = self.host.tool("tallyseal_check", {"job": "net"})
        self.assertEqual((reply["file"], reply["report_columns"]), ("net.csv", ["team", "row_count", "cents"]))
        files = {"name": "net", "root": str(self.job), "source": "source.csv", "group_by": ["team"]}
        self.assertEqual(reply["job"], files | rules)
        (self.job / "net.csv").write_text("team,row_count,cents\nSecretTeam,2,100123.00\n")
        self.assertEqual(self.host.tool("tallyseal_check", {"job": "net"})["filtered_source_rows"], 1)
        self.assertEqual(self.hermes("check", "--job", "net", "--report", str(self.job / "report.csv"))[0], 2)
        self.assertEqual(self.hermes("seal", "--job", "net", "--out", str(self.scratch / "net.csv"))[0], 0)

    def test_the_command_seals_and_gives_the_exit_status(self):
        with contextlib.chdir(self.scratch):
            status, output = self.hermes("seal", "--out=-sealed $(x).csv")
            self.assertEqual((status, json.loads(output)["sealed_to"]), (0, "-sealed $(x).csv"))
            self.assertEqual(self.hermes("seal", "--out=-sealed $(x).csv")[0], 2)
        self.assertEqual((self.scratch / "-sealed $(x).csv").read_bytes(), RIGHT)

    def test_the_operator_can_ask_for_values(self):
        (self.job / "report.csv").write_bytes(RIGHT.replace(b"100123", b"777"))
        status, output = self.hermes("check", "--explain", "--max-issues", "1")
        self.assertEqual(status, 2)
        self.assertIn("100123", output)
        _, output = self.hermes("check", "--explain", "--json")
        self.assertEqual(json.loads(output)["issues"][0]["values"]["expected"], "100123")

    def test_a_missing_binary_is_named(self):
        with self.host.binary_at(self.scratch / "gone"):
            self.assertRegex(self.host.tool("tallyseal_check", {})["error"], "gone.*`tallyseal install`")
            self.assertEqual(self.hermes("check")[0], 1)

    def test_a_crash_is_an_error(self):
        with self.host.binary_at(self.script("exit 9")):
            self.assertEqual(self.host.tool("tallyseal_check", {}), {"error": "tallyseal ended with status 9"})

    def test_api_keys_stay_in_hermes(self):
        with self.host.binary_at(self.script("env >&2")), mock.patch.dict(os.environ, OPENAI_API_KEY="sk-test"):
            environment = self.host.tools["tallyseal_check"]({})
        self.assertIn(f"HERMES_HOME={self.host.home}", environment)
        self.assertNotIn("sk-test", environment)

    def test_the_manifest_and_the_binary_know_the_same_settings(self):
        declared = re.findall(r"^  (\w+): \{type", (self.host.folder / "plugin.yaml").read_text(), re.MULTILINE)
        self.assertEqual(tuple(declared), self.host.module.SETTINGS)
        blank = ", ".join(f"{key}: null" for key in declared)
        (self.host.home / "config.yaml").write_text(f"plugins: {{entries: {{tallyseal: {{settings: {{{blank}}}}}}}}}")
        self.assertEqual(self.host.tool("tallyseal_check", {})["status"], "pass")

    def test_the_skill_is_there(self):
        self.assertIn("tallyseal_check", self.host.skills[0].read_text())
