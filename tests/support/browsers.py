"""The Chromium on PATH, and a client that fills in the console's forms without one."""

import html
import re
import shutil
from contextlib import contextmanager

import pytest

HOSTILE = """<img src=x onerror="alert(1)">'&#?%41{{7*7}}"""
_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium")
    if not program:
        pytest.skip("The console's tests need `chromium` on PATH.")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=_FLAGS)
        yield browser
        browser.close()


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def loaded(element):
    """The element, once its page has run its scripts and has put in place what htmx fetched."""
    element.wait_for()
    element.page.wait_for_load_state()
    settle(element.page)
    return element


def settle(page):
    """Wait for htmx, which wires up new content and moves the focus to it only some time after showing it."""
    page.locator(".htmx-request, .htmx-added").first.wait_for(state="detached")


def follow(page, name):
    """Click a link, and wait for the next page's scripts."""
    link = loaded(page.get_by_role("link", name=name).first)
    with page.expect_event("load"):
        link.click()


def send(page, name):
    """Click the button of a form that htmx sends, and wait for the answer."""
    loaded(button(page, name)).click()
    settle(page)


@contextmanager
def refused_with(page, status):
    """The browser logs a refusal as an error, at no fixed time. Wait for that, and take it from the page's faults."""
    with page.expect_console_message(lambda message: f"status of {status}" in message.text) as logged:
        yield
    page.faults.remove(logged.value.text)


def hidden_fields(page):
    """The hidden fields in a page's HTML. Of two with one name, the later counts."""
    found = re.findall(r'<input type="hidden" name="([^"]*)" value="([^"]*)">', page)
    return {name: html.unescape(value) for name, value in found}


def text_of(page):
    """What a page's HTML says, on one line."""
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page.partition("<main")[2])).split())
