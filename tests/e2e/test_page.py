"""The HTML page in a real browser, driven over WebDriver."""

import json
import os
import re
import shutil
import subprocess
import time
import unittest
import urllib.request

from harness import ScratchHome

CHROMIUM, DRIVER = shutil.which("chromium"), shutil.which("chromedriver")
FLAGS = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-sync"
TAB, ENTER = "\ue004", "\ue007"
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@unittest.skipUnless(CHROMIUM and DRIVER, "Chromium and ChromeDriver are not installed")
class Page(ScratchHome):
    def setUp(self):
        super().setUp()
        driver = subprocess.Popen([DRIVER, "--port=0"], env=self.env, stdout=subprocess.PIPE, text=True)
        self.addCleanup(driver.stdout.close)
        self.addCleanup(driver.wait)
        self.addCleanup(driver.terminate)
        port = next(found[1] for line in driver.stdout if (found := re.search(r"successfully on port (\d+)", line)))
        self.url = f"http://127.0.0.1:{port}/session"
        flags = [*FLAGS.split(), "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND"]
        flags += [f"--user-data-dir={self.scratch / 'profile'}", *["--no-sandbox"] * (os.geteuid() == 0)]
        wanted = {"goog:chromeOptions": {"binary": CHROMIUM, "args": flags}, "goog:loggingPrefs": {"browser": "ALL"}}
        self.url += "/" + self.send("", {"capabilities": {"alwaysMatch": wanted}})["sessionId"]
        self.addCleanup(self.send, "", None, "DELETE")

    def send(self, path, body, method="POST"):
        request = urllib.request.Request(self.url + path, body and json.dumps(body).encode(), method=method)
        with DIRECT.open(request, timeout=180) as response:
            return json.load(response)["value"]

    def evaluate(self, expression):
        return self.send("/execute/sync", {"script": "return " + expression, "args": []})

    def press(self, keys):
        strokes = [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")]
        self.send("/actions", {"actions": [{"type": "key", "id": "keyboard", "actions": strokes}]})

    def tab_to(self, selector):
        for _ in range(90):
            self.press(TAB)
            if self.evaluate(f"document.activeElement.matches({selector!r})"):
                return
        self.fail(f"the keyboard does not reach {selector}")

    def open_page(self, view=""):
        page = self.scratch / "page.html"
        self.sandcast("predict", "--html", page, timeout=400)
        self.send("/url", {"url": page.as_uri() + view})

    def text(self, selector):
        return self.evaluate(f"document.querySelector({selector!r}).innerText")

    def open_entry(self, section, words):
        """Opens the first entry whose summary has these words, and returns all that it says."""
        find = f"[...document.querySelectorAll('#{section} summary')].find((one) => one.innerText.includes({words!r}))"
        self.evaluate(f"{find}.click()")
        self.wait_for(f"{find}.nextSibling !== null")
        return self.evaluate(f"{find}.parentNode.innerText")

    def wait_for(self, condition):
        deadline = time.monotonic() + 10
        while not self.evaluate(condition):
            self.assertLess(time.monotonic(), deadline, condition)

    def wait_for_count(self, count):
        self.wait_for(f"document.getElementById('count').innerText === {count!r}")

    def log_month(self):
        """80 calls to learn from, and 20 held out that break for 19 different causes."""
        usual = ["gh pr view 1", "echo insights provider high priority", "curl https://api.example", "ls"]
        for session in "abcd":
            self.log_session(session, usual * 4 + ["ls"] * 3 + ["curl https://refused.example"])
        self.log_session(
            "e", ["cargo add serde", "gh  pr list", "ls", *(f"touch ~/{'long-' * 20}{n}" for n in range(17))]
        )

    def test_it_works_by_keyboard_in_both_schemes_and_keeps_log_text_as_text(self):
        markup = "echo '</script><img src=x onerror=\"document.title=1\">' API_TOKEN=hunter2"
        for session in "abc":
            self.log_session(session, ["cargo fetch", "curl https://api.example", "ls", markup])
        self.open_page("#scope=all")
        self.assertEqual(self.evaluate("[document.title, document.images.length]"), ["sandcast forecast", 0])
        self.assertEqual(self.evaluate("document.querySelectorAll('.bar, polyline').length"), 6)

        self.tab_to("#rules summary")
        self.press(ENTER)
        self.tab_to("#search")
        self.assertIn("cargo fetch", self.evaluate("document.querySelector('details[open] dl').innerText"))
        self.press("onerror")
        self.assertEqual(self.evaluate("document.getElementById('count').innerText"), "1 to 3 of 3")
        self.assertEqual(
            self.evaluate("document.querySelector('#rows code').innerText"), markup.replace("hunter2", "***")
        )

        backgrounds = set()
        for scheme in ("light", "dark"):
            features = [{"name": "prefers-color-scheme", "value": scheme}]
            self.send("/goog/cdp/execute", {"cmd": "Emulation.setEmulatedMedia", "params": {"features": features}})
            backgrounds.add(self.evaluate("getComputedStyle(document.body).backgroundColor"))
        self.assertEqual(len(backgrounds), 2)
        self.assertEqual(self.evaluate("performance.getEntriesByType('resource').length"), 0)
        # A script error, or a request that the page's own policy refused, would be logged.
        self.assertEqual(self.send("/se/log", {"type": "browser"}), [])

    def test_fifty_thousand_calls_make_a_small_document(self):
        for session in range(10):
            self.calls_logged = 0
            log = self.log_session(str(session), [f"ls folder-{session}-{n}" for n in range(5000)])
            log.write_text(log.read_text().replace("toolu_", f"toolu_{session}_"))
        self.open_page("#scope=all")
        self.assertEqual(self.evaluate("document.getElementById('count').innerText"), "1 to 100 of 50,000")
        self.assertLess(self.evaluate("document.querySelectorAll('*').length"), 2000)
        self.tab_to("#search")
        self.press("folder-7-4999")
        self.assertEqual(self.evaluate("document.getElementById('count').innerText"), "1 to 1 of 1")

    def test_causes_calls_and_rules_give_their_reasons(self):
        self.log_month()
        self.sandcast(
            "apply",
            "--yes",
            "--target",
            "sandcast",
            "--accept",
            "outside:gh pr view *",
            "--refuse",
            "host:refused.example",
        )
        self.open_page()
        self.assertRegex(self.open_entry("causes", "more causes"), r"Show \d more causes")
        self.assertRegex(
            self.open_entry("rows", "long-16"),
            r"(?s)Denied\s+write ~/long.*no rule allows.*sandcast allow 'write:~/long",
        )
        self.assertRegex(self.open_entry("rules", "outside:gh pr view"), r"16 more calls would break")
        self.assertIn("sandcast apply --accept host:refused.example", self.open_entry("rules", "host:refused.example"))
        self.assertIn("Refused", self.text("#rules"))
        self.evaluate("[...document.querySelectorAll('#rules a')].at(-1).click()")
        self.wait_for_count("1 to 4 of 4")
        self.assertEqual(self.send("/se/log", {"type": "browser"}), [])

    def test_the_top_and_the_table_agree_and_what_is_new_is_marked(self):
        self.log_month()
        self.open_page()
        self.assertIn("The policy below grants it", self.open_entry("causes", "not seen before"))
        self.assertIn("sandcast apply --accept 'outside:gh pr view *'", self.open_entry("rules", "outside:gh pr view"))
        breaks = self.text(".bar a").split()[0]
        self.evaluate("document.querySelector('.bar a').click()")
        self.wait_for_count(f"1 to {breaks} of {breaks}")

    def test_a_search_finds_the_phrase_and_back_restores_the_view(self):
        self.log_month()
        self.open_page("#scope=all")
        self.evaluate("document.getElementById('search').focus()")
        self.press("gh pr")
        self.wait_for_count("1 to 17 of 17")
        self.assertEqual(self.text("#rows mark"), "gh  pr")
        self.send("/url", {"url": "about:blank"})
        self.evaluate("history.back()")
        self.wait_for("document.getElementById('count')?.innerText === '1 to 17 of 17'")
        self.assertEqual(self.evaluate("document.getElementById('search').value"), "gh pr")
        self.evaluate("history.back()")
        self.wait_for_count("1 to 100 of 100")
        self.assertEqual(self.evaluate("document.getElementById('search').value"), "")

    def test_it_fits_a_phone(self):
        self.log_month()
        metrics = {"width": 390, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        self.send("/goog/cdp/execute", {"cmd": "Emulation.setDeviceMetricsOverride", "params": metrics})
        self.open_page()
        for section in ("causes", "rows"):
            self.open_entry(section, "long-")
        self.assertLessEqual(self.evaluate("document.documentElement.scrollWidth"), 390)
        self.assertGreater(self.evaluate("document.querySelector('#rows code').getBoundingClientRect().width"), 300)
        self.assertGreater(self.evaluate("document.querySelector('#chart text').getBoundingClientRect().height"), 12)

    def test_a_tiny_history_claims_no_forecast(self):
        self.log_session("a", ["touch ~/out"])
        self.open_page()
        self.assertIn("no forecast yet", self.text("#outcome"))
        self.assertNotIn("%", self.text("#outcome"))
        self.assertIn("write ~/out", self.open_entry("rows", "touch"))
        self.assertEqual(self.send("/se/log", {"type": "browser"}), [])
