"""The console as its users meet it: in Chromium, by keyboard, or over plain HTTP where that is enough."""

import os
import re
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from axe_playwright_python.sync_playwright import Axe

from sourcegate.doors.console.language import translate
from tests.support import Server


class Look(NamedTuple):
    language: str
    width: int

    def __str__(self):
        return f"{self.language}-{self.width}"


DESKTOP, PHONE = 1280, 360
LOOKS = [Look(language, width) for language in ("en", "zh") for width in (DESKTOP, PHONE)]
BOTH = [LOOKS[0], LOOKS[3]]
"""Each language and each size once."""
MOST_TABS = 400
_AXE = Axe()
_CUT_OFF = """() => [...document.querySelectorAll('body *')].filter(one => {
    const box = one.getBoundingClientRect();
    return box.width > 1 && box.right > innerWidth + 1 && !one.closest('.prose table, .unseen, .skip');
}).map(one => one.outerHTML.slice(0, 120)).slice(0, 3)"""
_OWN_WORDS = "th:not(.prose *), label, button, dt:not(.prose *), .notice, .error, .menu a, .subtabs a"


class Tab:
    """A browser's tab. Controls are named by the keys of their strings, and worked with the keyboard alone."""

    def __init__(self, page, url, look):
        self.page, self.url, self.look, self.t = page, url, look, partial(translate, look.language)

    def open(self, address, status=200):
        assert self.page.goto(self.url + address).status == status, self.text
        return self

    @property
    def text(self):
        return self.page.inner_text("main")

    def sign_in(self, *keys):
        """Without the page, which has tests of its own."""
        for key in keys:
            sent = self.page.request.post(
                f"{self.url}/console/sign-in",
                form={"key": key},
                headers={"Sec-Fetch-Site": "same-origin"},
                max_redirects=0,
            )
            assert sent.status == 303, sent.text()
        return self

    def reach(self, target):
        """Presses Tab until it has the focus."""
        element = target.element_handle(timeout=5000)
        for _ in range(MOST_TABS):
            if element.evaluate("one => one === document.activeElement"):
                return
            self.page.keyboard.press("Tab")
        raise AssertionError(f"the keyboard does not reach {target}")

    def type(self, selector, text):
        self.reach(self.page.locator(selector))
        self.page.keyboard.press("Control+A")
        self.page.keyboard.insert_text(text)
        return self

    def enter(self, target=None):
        """Follows a link or sends a form: by default, the one that has the focus."""
        if target:
            self.reach(target)
        with self.page.expect_navigation():
            self.page.keyboard.press("Enter")
        return self

    def press(self, key, within="body", **values):
        """The first link or button with that string."""
        name = re.compile(rf"^\W*{re.escape(self.t(key, **values))}")
        controls = self.page.locator(within).locator("a, button").filter(has_text=name, visible=True)
        return self.enter(controls.first)

    def error(self, selector):
        """The message that stands beside a field, and that a screen reader reads with it."""
        return self.page.inner_text("#" + self.page.get_attribute(selector, "aria-describedby"))

    def check(self, name):
        """What every page must meet. With SOURCEGATE_TEST_SCREENSHOTS, a picture of it goes into that folder."""
        page = self.page
        if folder := os.environ.get("SOURCEGATE_TEST_SCREENSHOTS"):
            page.screenshot(path=Path(folder, f"{name}-{self.look}.png"), full_page=True, caret="initial")
        assert page.get_attribute("html", "lang")[:2] == self.look.language
        assert page.locator("script, img, iframe, body link, body style, [style], [onload], [onerror]").count() == 0
        assert page.evaluate(_CUT_OFF) == []
        if self.look.language == "zh":
            said = page.locator(_OWN_WORDS).evaluate_all("all => all.map(one => one.textContent)")
            assert [one for one in said if re.search(r"[A-Za-z]+ [a-z]+ [a-z]+", one) and one.isascii()] == []
        found = _AXE.run(page).response["violations"]
        serious = [one for one in found if one["impact"] in ("serious", "critical")]
        assert [(one["id"], one["nodes"][0]["html"][:200]) for one in serious] == []
        return self


@contextmanager
def browsing(chromium, url, look=LOOKS[0], **options):
    """Fails at the end if a page raised an alert, broke the content policy, or loaded anything but the stylesheet."""
    locale = {"en": "en-GB", "zh": "zh-CN"}[look.language]
    with chromium.new_context(locale=locale, viewport={"width": look.width, "height": 800}, **options) as context:
        page, alarms = context.new_page(), []
        page.set_default_timeout(60_000)

        def loading(request):
            ours = page.url.startswith(url)
            if ours and not request.is_navigation_request() and not request.url.endswith(("/console.css", ".ico")):
                alarms.append(request.url)

        page.on("request", loading)
        page.on("dialog", lambda dialog: (alarms.append(dialog.message), dialog.dismiss()))
        page.on("pageerror", lambda error: alarms.append(error))
        page.on("console", lambda message: "Content Security" in message.text and alarms.append(message.text))
        yield Tab(page, url, look)
    assert alarms == []


class Client(Server):
    """Signed in with these keys, with no browser."""

    def __init__(self, url, *keys):
        super().__init__(url)
        self.headers["Origin"] = url
        for key in keys:
            assert self.sign_in(key).status_code == 303

    def __enter__(self):  # The client refuses to be entered once it has sent something.
        return self

    def sign_in(self, key, **query):
        return self.post("/console/sign-in", params=query, data={"do": "sign_in", "key": key})

    def act(self, address, action, **fields):
        """Posts a page's form, and follows on to the page that says what was done."""
        return self.post(address, data={"do": action, **fields}, follow_redirects=True)
