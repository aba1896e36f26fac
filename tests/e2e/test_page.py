"""The HTML page in a real browser, driven over WebDriver."""

import json
import os
import re
import shutil
import subprocess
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
        for _ in range(60):
            self.press(TAB)
            if self.evaluate(f"document.activeElement.matches({selector!r})"):
                return
        self.fail(f"the keyboard does not reach {selector}")

    def open_page(self):
        page = self.scratch / "page.html"
        self.sandcast("predict", "--html", page, timeout=400)
        self.send("/url", {"url": page.as_uri()})

    def test_it_works_by_keyboard_in_both_schemes_and_keeps_log_text_as_text(self):
        markup = "echo '</script><img src=x onerror=\"document.title=1\">' API_TOKEN=hunter2"
        for session in "abc":
            self.log_session(session, ["cargo fetch", "curl https://api.example", "ls", markup])
        self.open_page()
        self.assertEqual(self.evaluate("[document.title, document.images.length]"), ["sandcast forecast", 0])
        self.assertEqual(self.evaluate("document.querySelectorAll('.bar, polyline').length"), 6)

        self.tab_to("summary")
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
        self.open_page()
        self.assertEqual(self.evaluate("document.getElementById('count').innerText"), "1 to 100 of 50,000")
        self.assertLess(self.evaluate("document.querySelectorAll('*').length"), 2000)
        self.tab_to("#search")
        self.press("folder-7-4999")
        self.assertEqual(self.evaluate("document.getElementById('count').innerText"), "1 to 1 of 1")
