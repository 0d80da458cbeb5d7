"""Headless Chromium, for pages in local files."""
import contextlib
import json
import os

import pytest

from .paths import scratch_folder
from .requirements import require_tool

_FLAGS = [
    "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
    "--disable-background-networking", "--disable-component-update", "--disable-dev-shm-usage",
    "--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server", "--window-size=1280,1600",
]


class Browser:
    """One tab. Elements are Selenium's, and are found by CSS selectors."""

    def __init__(self):
        self._webdriver = pytest.importorskip("selenium.webdriver", reason="needs Selenium")
        options = self._webdriver.ChromeOptions()
        options.binary_location = require_tool("chromium")
        for flag in [*_FLAGS, f"--user-data-dir={scratch_folder()}"]:
            options.add_argument(flag)
        if os.geteuid() == 0:
            options.add_argument("--no-sandbox")
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        service = self._webdriver.chrome.service.Service(require_tool("chromedriver"))
        self.driver = self._webdriver.Chrome(service=service, options=options)
        self.driver.get("about:blank")

    def close(self):
        self.driver.quit()

    def _requests(self):
        events = [json.loads(each["message"])["message"]
                  for each in self.driver.get_log("performance")]
        urls = [event["params"]["request"]["url"] for event in events
                if event["method"] == "Network.requestWillBeSent"]
        return [url for url in urls if not url.startswith("data:")]

    @contextlib.contextmanager
    def visit(self, path, scheme="light"):
        """Opens a file. At the end it must have logged nothing, and asked for nothing else."""
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": scheme}]})
        self._requests()
        self.driver.get_log("browser")
        self.driver.get(path.as_uri())
        if path.suffix == ".html":
            self.driver.implicitly_wait(60)
            self.find("body.ready, #failure:not([hidden]), html:not(:has(script))")
            self.driver.implicitly_wait(0)
        yield self
        assert self.driver.get_log("browser") == []
        assert self._requests() == [path.as_uri()]

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def each(self, selector, expression="each.textContent"):
        """The value of a JavaScript expression in `each`, for every element that matches."""
        return self.driver.execute_script(
            f"return Array.from(document.querySelectorAll(arguments[0]), (each) => {expression})",
            selector)

    def text(self, selector):
        (text,) = self.each(selector)
        return text

    def actions(self):
        return self._webdriver.ActionChains(self.driver, duration=0)

    def click(self, target):
        """With the mouse, on an element or on what a selector finds."""
        self.actions().click(self.find(target) if isinstance(target, str) else target).perform()

    def drag(self, selector, start, end):
        """Between two places across an element, each from 0 to 1."""
        target = self.find(selector)
        first, last = (round((place - 0.5) * target.rect["width"]) for place in (start, end))
        self.actions().move_to_element_with_offset(target, first, 0).click_and_hold() \
            .move_to_element_with_offset(target, last, 0).release().perform()
