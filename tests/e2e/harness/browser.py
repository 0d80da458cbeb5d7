"""Headless Chromium and Firefox, for pages in local files."""
import contextlib
import json
import os

import pytest

from .paths import ROOT, scratch_folder
from .requirements import require_tool

_FLAGS = [
    "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
    "--disable-background-networking", "--disable-component-update", "--disable-dev-shm-usage",
    "--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server",
]
_WINDOW = (1280, 1600)


class Browser:
    """One tab. Elements are Selenium's, and are found by CSS selectors."""

    def __init__(self):
        self._webdriver = pytest.importorskip("selenium.webdriver", reason="needs Selenium")
        self.driver = self._start()
        self.driver.get("about:blank")
        self.resize(*_WINDOW)

    def close(self):
        self.driver.quit()

    def resize(self, width, height):
        self.driver.set_window_size(width, height)

    def wait_until_ready(self):
        if ".html" in self.driver.current_url:
            self.driver.implicitly_wait(60)
            self.find("body.ready, #failure:not([hidden]), html:not(:has(script))")
            self.driver.implicitly_wait(0)

    @contextlib.contextmanager
    def _opened(self, path):
        self.driver.get("about:blank")
        self.driver.get(path.as_uri())
        self.wait_until_ready()
        yield self

    def press(self, *keys):
        """One by one, wherever the focus is."""
        self.actions().send_keys(*keys).perform()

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

    def in_sight(self, target):
        """Firefox does not scroll to what the mouse is sent to."""
        element = self.find(target) if isinstance(target, str) else target
        self.driver.execute_script("arguments[0].scrollIntoView({block: 'center'})", element)
        return element

    def click(self, target):
        """With the mouse, on an element or on what a selector finds."""
        self.actions().click(self.in_sight(target)).perform()

    def drag(self, selector, start, end):
        """Between two places across an element, each from 0 to 1."""
        target = self.in_sight(selector)
        first, last = (round((place - 0.5) * target.rect["width"]) for place in (start, end))
        self.actions().move_to_element_with_offset(target, first, 0).click_and_hold() \
            .move_to_element_with_offset(target, last, 0).release().perform()


class Chromium(Browser):
    def _start(self):
        options = self._webdriver.ChromeOptions()
        options.binary_location = require_tool("chromium")
        for flag in [*_FLAGS, f"--user-data-dir={scratch_folder()}"]:
            options.add_argument(flag)
        if os.geteuid() == 0:
            options.add_argument("--no-sandbox")
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        service = self._webdriver.chrome.service.Service(require_tool("chromedriver"))
        return self._webdriver.Chrome(service=service, options=options)

    def _requests(self):
        events = [json.loads(each["message"])["message"]
                  for each in self.driver.get_log("performance")]
        urls = [event["params"]["request"]["url"] for event in events
                if event["method"] == "Network.requestWillBeSent"]
        return {url for url in urls if not url.startswith("data:")}

    @contextlib.contextmanager
    def visit(self, path, scheme="light", size=None):
        """Opens a file. At the end it must have logged nothing, and asked for nothing else."""
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": scheme}]})
        width, height = size or (0, 0)
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": height, "deviceScaleFactor": 0, "mobile": False})
        self._requests()
        self.driver.get_log("browser")
        with self._opened(path):
            yield self
        assert self.driver.get_log("browser") == []
        assert self._requests() == {path.as_uri()}


class Firefox(Browser):
    def _start(self):
        options = self._webdriver.FirefoxOptions()
        options.binary_location = require_tool("firefox-esr")
        options.add_argument("-headless")
        # So that it makes no connection of its own.
        options.set_preference("network.dns.disabled", True)
        options.set_preference("network.proxy.type", 0)
        folder = scratch_folder()
        service = self._webdriver.firefox.service.Service(
            require_tool(str(ROOT / "deps/unpacked/geckodriver/bin/geckodriver")),
            log_path=str(folder / "log"), env={**os.environ, "HOME": str(folder)})
        return self._webdriver.Firefox(service=service, options=options)

    @contextlib.contextmanager
    def visit(self, path):
        """Opens a file. At the end its script must not have failed."""
        with self._opened(path):
            yield self
            assert self.each("#failure:not([hidden])") == []
