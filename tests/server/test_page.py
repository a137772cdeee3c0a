"""The page, in headless Chromium. FACENIS_SCREENSHOTS names a folder to keep pictures of it in."""

import base64
import os
import shutil
from pathlib import Path

import pytest
from helpers import side_by_side
from playwright.sync_api import expect, sync_playwright

from facenis.demo import photo_of

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="there is no chromium on the PATH")


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    webcam = tmp_path_factory.mktemp("webcam") / "bo.mjpeg"
    webcam.write_bytes(photo_of("Bo", "side-lit").read_bytes() * 3)
    switches = ["--use-fake-device-for-media-stream", f"--use-file-for-fake-video-capture={webcam}"]
    with sync_playwright() as playwright:
        expect.set_options(timeout=30_000)
        yield playwright.chromium.launch(
            executable_path=CHROMIUM, args=[*switches, "--disable-quic"]
        )


@pytest.fixture
def page(browser, link):
    """Signed in. No script may fail, and nothing may be asked of anyone but the server."""
    context = browser.new_context(viewport={"width": 1100, "height": 800}, permissions=["camera"])
    page, failures, asked = context.new_page(), [], []
    page.on("pageerror", lambda error: failures.append(error))
    page.on("console", lambda note: "Content Security" in note.text and failures.append(note.text))
    page.on("request", lambda request: asked.append(request.url))
    page.goto(link)
    yield page
    context.close()
    assert failures == []
    assert [
        url for url in asked if not url.startswith((link.split("#")[0], "blob:", "data:"))
    ] == []


def picture(page, name):
    if folder := os.environ.get("FACENIS_SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}.png"), full_page=True)


def test_a_dropped_photo_is_identified_and_explained(page, tmp_path):
    assert "token" not in page.url
    side_by_side("Ana", "stranger", light="side-lit").save(tmp_path / "pair.png")
    dropped = page.evaluate_handle(
        """content => {
            const transfer = new DataTransfer();
            const bytes = Uint8Array.from(atob(content), c => c.charCodeAt(0));
            transfer.items.add(new File([bytes], "pair.png"));
            return transfer;
        }""",
        base64.b64encode((tmp_path / "pair.png").read_bytes()).decode(),
    )
    page.dispatch_event("#identify .picker", "drop", {"dataTransfer": dropped})
    expect(page.locator("#faces .badge")).to_have_text(["match", "unknown"])
    expect(page.locator(".outline")).to_have_text(["Ana", "Face 2"])
    page.get_by_role("button", name="Why?").first.click()
    expect(page.get_by_alt_text("This is Ana")).to_be_visible()
    picture(page, "identify")


def test_the_webcam_identifies_and_is_let_go(page):
    page.locator("#identify .camera").click()
    expect(page.locator("#identify video")).to_have_js_property("readyState", 4)
    page.get_by_role("button", name="Take the photo").click()
    expect(page.locator("#faces strong")).to_have_text(["Bo"])
    picture(page, "webcam")
    page.get_by_role("button", name="People").click()
    expect(page.locator("#identify video")).to_have_js_property("srcObject", None)


def test_enrolling_gives_feedback_on_each_photo_and_a_name_stays_text(page, gallery, tmp_path):
    name, chooser = '<img src=x onerror="boom()"> & Zoë/#?', page.locator("#enrol input[type=file]")
    (tmp_path / "notes.jpg").write_text("words")
    side_by_side("Bo", "stranger", light="side-lit").save(tmp_path / "pair.png")
    page.get_by_role("button", name="Enrol", exact=True).click()
    chooser.set_input_files(photo_of("stranger", "even"))
    expect(page.get_by_role("alert")).to_contain_text("name first")

    page.get_by_label("Name", exact=True).fill(name)
    photos = [photo_of("stranger", "even"), photo_of("Ana", "side-lit")]
    chooser.set_input_files([*photos, tmp_path / "notes.jpg", tmp_path / "pair.png"])
    badges = page.locator("#enrolments .badge")
    expect(badges).to_have_text(["refused", "error", "refused", "enrolled"])
    expect(page.locator("#enrolments")).to_contain_text("already enrolled as Ana")
    picture(page, "enrol")
    page.get_by_role("button", name="Face 2").click()
    expect(badges.first).to_have_text("enrolled")
    assert gallery.person(name).samples == 2

    page.get_by_role("button", name="People").click()
    expect(page.locator("#cards img").last).to_have_js_property(
        "naturalWidth", gallery.portrait("Eli").shape[1]
    )
    picture(page, "people")
    page.get_by_label("Find a name").fill("zoe")
    expect(page.locator("#cards strong")).to_have_text([name])
    for answer, left in (("dismiss", 6), ("accept", 5)):
        page.once("dialog", lambda dialog, answer=answer: getattr(dialog, answer)())
        page.get_by_role("button", name="Remove").click()
        expect(page.locator("#count")).to_have_text(f"{left} people")
        assert len(gallery.people()) == left


def test_a_stale_link_asks_to_sign_in(page, link):
    page.set_viewport_size({"width": 390, "height": 700})
    page.emulate_media(color_scheme="dark")
    page.goto(f"{link}x")
    expect(page.get_by_role("alert")).to_contain_text("not the server's")
    picture(page, "sign-in")
    page.get_by_label("Link or token").fill(link)
    page.get_by_role("button", name="Sign in").click()
    page.get_by_role("button", name="People").click()
    expect(page.locator("#count")).to_have_text("5 people")


def test_the_api_docs_list_each_call(page):
    page.get_by_role("link", name="API").click()
    expect(page.locator("article", has_text="POST /verify")).to_contain_text("false_match_rate")
    picture(page, "docs")
