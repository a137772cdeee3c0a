"""The real server, and headless Chromium. FACENIS_SCREENSHOTS names a folder for pictures."""

import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks.service import connect, serving
from facenis.demo import photo_of

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
DESKTOP, PHONE = {"width": 1100, "height": 800}, {"width": 390, "height": 700}


@pytest.fixture
def link(gallery):
    """What the real command prints."""
    with serving(gallery.path) as (printed, _):
        yield printed


@pytest.fixture
def client(link):
    with connect(link) as opened:
        yield opened


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    """Its webcam shows Bo."""
    if not CHROMIUM:
        pytest.skip("there is no chromium on the PATH")
    webcam = tmp_path_factory.mktemp("webcam") / "bo.mjpeg"
    webcam.write_bytes(photo_of("Bo", "side-lit").read_bytes() * 3)
    switches = ["--use-fake-device-for-media-stream", f"--use-file-for-fake-video-capture={webcam}"]
    with sync_playwright() as playwright:
        expect.set_options(timeout=60_000)
        yield playwright.chromium.launch(
            executable_path=CHROMIUM, args=[*switches, "--disable-quic"]
        )


@pytest.fixture
def page(browser, link):
    """Signed in. No script may fail, and nothing may be asked of anyone but the server."""
    context = browser.new_context(viewport=DESKTOP, permissions=["camera"])
    context.set_default_timeout(60_000)
    page, failures, asked = context.new_page(), [], []
    page.on("pageerror", lambda error: failures.append(error))
    page.on("console", lambda note: "Content Security" in note.text and failures.append(note.text))
    page.on("request", lambda request: asked.append(request.url))
    page.goto(link)
    expect(page.locator("nav [aria-current]")).to_be_visible()
    yield page
    context.close()
    assert failures == []
    own = (link.split("#")[0], "blob:", "data:")
    assert [url for url in asked if not url.startswith(own)] == []


@pytest.fixture
def look(page):
    """Checks that the page fits a phone as it is now, and that it shows no command-line flag."""

    def check(name):
        before, folder = page.viewport_size, os.environ.get("FACENIS_SCREENSHOTS")
        for size in (DESKTOP, PHONE):
            page.set_viewport_size(size)
            assert page.evaluate("document.documentElement.scrollWidth") <= size["width"]
            if folder:
                page.screenshot(path=Path(folder, f"{name}-{size['width']}.png"), full_page=True)
        page.set_viewport_size(before)
        assert " --" not in page.inner_text("body")

    return check


@pytest.fixture
def press(page):
    """Clicks the button or link with this label."""

    def click(label, within=page):
        button, link = (within.get_by_role(r, name=label, exact=True) for r in ("button", "link"))
        button.or_(link).first.click()

    return click
