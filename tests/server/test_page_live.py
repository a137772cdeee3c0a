"""The page's Live and Log tabs, and the kiosk."""

import io
from pathlib import Path

import pytest
from helpers import image
from PIL import Image
from playwright.sync_api import expect

from benchmarks.cameras import camera_showing
from benchmarks.service import serving
from facenis.demo import photo_of


@pytest.fixture
def camera():
    empty = io.BytesIO()
    Image.new("RGB", image("Ana").size).save(empty, "JPEG")
    with camera_showing(empty.getvalue, rate=10) as running:
        yield running


@pytest.fixture
def link(gallery, camera, tmp_path):
    (tmp_path / "door.toml").write_text(f"""
        log.days = 7
        unnamed.minutes = 5
        camera = [{{name = "Front/door", source = "{camera.url}"}}]""")
    with serving(gallery.path, "--config", tmp_path / "door.toml") as (printed, _):
        yield printed


def test_an_arrival_is_drawn_listed_logged_and_downloaded(page, camera, look, press):
    camera.picture = photo_of("Ana", "even").read_bytes
    expect(page.locator("#cameras .outline")).to_have_text(["Ana"])
    expect(page.locator("#arrivals strong")).to_have_text(["Ana"])
    look("live")
    camera.picture = lambda: None
    expect(page.locator("#cameras")).to_contain_text("No picture")

    press("Log")
    expect(page.locator("#visits")).to_contain_text("Front/door")
    look("log")
    with page.expect_download() as download:
        press("Download CSV")
    assert ",Ana," in Path(download.value.path()).read_text("utf-8-sig")
    press("The day before")
    expect(page.locator("main")).to_contain_text("No visits are logged")


def test_an_unnamed_visit_is_assigned_to_a_person(page, camera, gallery, look, press):
    # Enrolled from someone else's photo, so that the camera does not know Eli.
    gallery.remove("Eli")
    gallery.enroll("Eli", photo_of("stranger", "even"))
    camera.picture = photo_of("Eli", "even").read_bytes
    expect(page.locator("#unnamed img").first).to_be_visible()
    camera.picture = lambda: None
    look("unnamed")
    press("That was…")
    press("Eli", page.get_by_role("dialog"))
    look("that-was")
    press("Yes, that was Eli")
    expect(page.get_by_role("status")).to_contain_text("added to Eli")
    expect(page.locator("#arrivals strong")).to_have_text(["Eli"])
    assert gallery.identify(photo_of("Eli", "side-lit"))[0].person == "Eli"


def test_the_kiosk_greets_and_leaves_the_browser_signed_out(page, link, gallery, look, press):
    press("Make this screen a kiosk…")
    press("Start the kiosk")
    expect(page.get_by_role("status")).to_have_text("Welcome, Bo")
    look("kiosk")
    gallery.remove("Bo")
    page.reload()
    expect(page.get_by_role("status")).to_contain_text("Please see reception")
    page.goto(link.split("#")[0])
    expect(page.locator("h2")).to_have_text("Sign in")
