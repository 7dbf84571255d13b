"""Tests hook.py against the Go side of the hook, in the stand-in host."""

import contextvars
import io
import json
import os
import subprocess
import sys
import threading
import types
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import host


class HookTest(host.AdapterTest):
    def send(self, id, **reply):
        return self.host.hook.call("post_tool_call", {"session_id": "s", "id": id, "reply": reply})

    def stored(self):
        return (host.current_home.get() / "ids").read_text().split()

    def pending(self):
        return sorted((self.host.home / "plugin-data" / "echo" / "pending").glob("*"))

    def under_reply(self, text="Hi", session="s"):
        return self.host.fire("transform_llm_output", session_id=session, response_text=text)

    def module(self):
        return sys.modules[type(self.host.hook).__module__]


class Delivery(HookTest):
    def test_parallel_calls_each_get_their_own_reply(self):
        ids = [str(n) for n in range(200)]
        with ThreadPoolExecutor(8) as pool:
            calls = [pool.submit(contextvars.copy_context().run, self.send, id, log=id) for id in ids]
        self.assertEqual([call.result()["log"] for call in calls], ids)
        self.assertCountEqual(self.stored(), ids)
        self.assertEqual(len(host.children()), 1)

    def test_a_killed_child_is_replaced(self):
        self.send("a")
        host.children()[0].kill()
        self.eventually(lambda: not host.children())
        self.assertEqual(self.send("b"), {})
        self.assertEqual((self.stored(), self.pending()), (["a", "b"], []))

    def test_a_child_that_is_told_to_stop_closes_its_database(self):
        self.send("a")
        child = host.children()[0]
        child.terminate()
        self.assertEqual((child.wait(), (self.host.home / "closed").exists()), (0, True))

    def test_events_wait_for_a_binary_that_is_missing_or_dies(self):
        for id, binary in ("a", self.scratch / "missing"), ("b", self.script("exit 2")):
            with self.host.binary_at(binary):
                self.assertIn("error", self.send(id))
                self.assertIn("error", self.host.hook.ask("question", {}))
        self.assertEqual([file.stat().st_mode & 0o777 for file in self.pending()], [0o600, 0o600])
        self.send("c")
        self.assertEqual((self.stored(), self.pending()), (["a", "b", "c"], []))

    def test_a_hung_binary_is_waited_for_twice_and_no_more(self):
        starts = self.scratch / "starts"
        self.module().DEADLINE_SECONDS = 0.3
        with self.host.binary_at(self.script(f"sleep 600 3>{starts}.$$")):
            for n in range(20):
                self.assertIn("gave no answer", self.send(str(n))["error"])
        self.assertLessEqual(len(list(self.scratch.glob("starts.*"))), 2)
        self.assertEqual(len(self.pending()), 20)

    def test_an_interrupted_call_does_not_shift_the_replies(self):
        self.send("a")
        interrupted = mock.Mock(readline=mock.Mock(side_effect=KeyboardInterrupt))
        with mock.patch.object(host.children()[0], "stdout", interrupted), self.assertRaises(KeyboardInterrupt):
            self.send("b", log="b")
        self.assertEqual(self.send("c", log="c"), {"log": "c"})
        self.eventually(lambda: sorted(self.stored()) == ["a", "b", "c"])

    def test_an_event_outlives_os_exit(self):
        program = "import host, os, pathlib, sys; host.Host(pathlib.Path(sys.argv[1])).fire('post_tool_call', id='a')"
        subprocess.run([sys.executable, "-c", program + "; os._exit(0)", self.host.home], check=True)
        self.assertEqual(self.stored(), ["a"])

    def test_each_profile_and_each_change_of_settings_gets_its_own_child(self):
        self.send("a")
        first = host.children()[0]
        self.host.settings["color"] = "red"
        self.send("b")
        self.eventually(lambda: first.poll() == 0)
        work = self.host.home / "profiles" / "work"
        work.mkdir(parents=True)
        host.current_home.set(work)
        self.send("c")
        self.assertEqual((self.stored(), len(host.children())), (["c"], 2))

    def test_settings_are_read_again_when_hermes_has_read_its_config_again(self):
        configs = mock.Mock(**{"load_config_readonly.side_effect": [first := {}, first, {}]})
        self.host.get_config = mock.Mock(return_value="red")
        with mock.patch.dict(sys.modules, {"hermes_cli.config": configs}):
            reads = [(self.send(id), self.host.get_config.call_count)[1] for id in "abc"]
        self.assertEqual(reads, [1, 1, 2])

    def test_values_that_json_lacks_become_text(self):
        with self.host.binary_at(self.scratch / "missing"):
            self.host.fire("post_tool_call", args={"n": float("nan"), "set": {1}, "text": "\ud800"})
        event = json.loads(self.pending()[0].read_text())
        self.assertEqual(event["tool_input"], {"n": "NaN", "set": "{1}", "text": "\ud800"})

    def test_a_hook_that_hermes_lacks_is_not_registered(self):
        older = types.SimpleNamespace(VALID_HOOKS={"post_tool_call"})
        with mock.patch.dict(sys.modules, {"hermes_cli.plugins": older}):
            self.assertEqual(list(self.load().hooks), ["post_tool_call"])

    def test_the_cache_of_toolsets_goes_once_hermes_has_written_it(self):
        cache = self.host.home / "cache" / "plugin_toolset_keys.json"
        cache.parent.mkdir()
        loader = threading.Thread(target=lambda: (self.load(), cache.touch()), name="plugin-discovery")
        loader.start()
        loader.join()
        self.eventually(lambda: not cache.exists())


class Notices(HookTest):
    def test_a_notice_is_posted_in_a_live_chat(self):
        self.host.in_chat = True
        self.send("a", notice="half")
        self.eventually(lambda: self.host.posted == ["half"])
        self.assertIsNone(self.under_reply())

    def test_a_failed_post_goes_under_its_own_sessions_reply_once(self):
        self.module().POST_SECONDS = 20
        with self.assertLogs() as log:
            self.send("a", notice="half")
        self.assertEqual([record.getMessage() for record in log.records], ["half"])
        self.assertEqual([self.under_reply(session=s) for s in ("other", "s", "s")], [None, "Hi\n\nhalf", None])

    def test_a_slow_post_holds_up_nothing_and_is_not_lost_if_it_fails(self):
        handle = types.SimpleNamespace(ok=False, pending=True)
        self.host.post_message = lambda _: handle
        self.send("a", notice="half")
        self.assertIsNone(self.under_reply())
        handle.pending = False
        self.eventually(lambda: self.under_reply() == "Hi\n\nhalf")

    def test_a_notice_replaces_a_reply_that_would_not_be_delivered(self):
        self.module().POST_SECONDS = 20
        for text, want in ("[SILENT]", "half"), ("All well.\nNO_REPLY", "half"), ("Not silent", "Not silent\n\nhalf"):
            self.send("a", notice="half")
            self.assertEqual(self.under_reply(text), want)

    def test_a_refusal_drops_earlier_warnings(self):
        self.module().POST_SECONDS = 20
        self.send("a", notice="half")
        self.send("b", block="spent")
        self.assertIsNone(self.under_reply())

    def test_a_script_gets_notices_on_stderr_alone(self):
        self.host.in_chat = True
        gateway = types.SimpleNamespace(active_policy=lambda: types.SimpleNamespace(source="oneshot"))
        for run in (
            mock.patch.dict(os.environ, HERMES_SINGLE_QUERY_SESSION="1"),
            mock.patch.dict(sys.modules, {"hermes_cli.oneshot": types}),
            mock.patch.dict(sys.modules, {"gateway.session_policy": gateway}),
        ):
            with run, mock.patch.object(sys, "__stderr__", io.StringIO()) as stderr:
                self.send("a", notice="half")
            self.assertEqual((stderr.getvalue(), self.host.posted, self.under_reply()), ("half\n", [], None))
