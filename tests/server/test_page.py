"""The page: signing in, keeping the place, and identifying."""

import base64

import pillow_heif
import pytest
from helpers import side_by_side
from PIL import ExifTags, Image
from playwright.sync_api import expect

from facenis.demo import photo_of

DROP = """content => {
    const dataTransfer = new DataTransfer();
    const bytes = Uint8Array.from(atob(content), c => c.charCodeAt(0));
    dataTransfer.items.add(new File([bytes], "dropped.png"));
    const drop = new DragEvent("drop", {dataTransfer, bubbles: true});
    document.querySelector("footer").dispatchEvent(drop);
}"""


def choose(page, photo):
    page.set_input_files("input[type=file]", photo)


def test_a_photo_dropped_anywhere_is_identified_and_explained(page, gallery, tmp_path, look, press):
    gallery.rename("Ana", "李娜")
    page.reload()
    side_by_side("Ana", "stranger", light="side-lit").save(tmp_path / "pair.png")
    press("People")
    page.evaluate(DROP, base64.b64encode((tmp_path / "pair.png").read_bytes()).decode())
    expect(page.locator("#faces .badge")).to_have_text(["Recognised", "Not recognised"])
    expect(page.locator(".outline")).to_have_text(["李娜", "Face 2"])
    for why in page.get_by_role("button", name="Why?").all():
        why.click()
    expect(page.locator(".why")).to_contain_text(["sure that this is 李娜", "take another photo"])
    expect(page.get_by_alt_text("Stored photo of 李娜").first).to_be_visible()
    assert "threshold" not in page.inner_text("main")
    page.get_by_text("Technical details").first.click()
    assert "threshold" in page.inner_text("main")
    look("identify")

    gallery.remove("李娜")
    expect(page.locator("#faces .badge")).to_have_text(["Not recognised"] * 2)
    assert "李娜" not in page.inner_text("main")


def test_any_format_is_shown_upright_with_the_name_on_its_face(page, tmp_path):
    pair, exif = side_by_side("Ana", "stranger"), Image.Exif()
    exif[ExifTags.Base.Orientation] = 3
    pair.rotate(180).save(tmp_path / "pair.webp", exif=exif)
    pair.save(tmp_path / "pair.tiff")
    pillow_heif.from_pillow(pair).save(tmp_path / "pair.heic")
    for name in ("pair.webp", "pair.tiff", "pair.heic"):
        choose(page, tmp_path / name)
        shown = page.get_by_alt_text(name)
        expect(shown).to_have_js_property("naturalWidth", pair.width)
        whole, named = shown.bounding_box(), page.locator(".outline.match").bounding_box()
        assert named["x"] + named["width"] < whole["x"] + whole["width"] / 2


def test_a_late_answer_does_not_replace_a_newer_one(page, tmp_path):
    page.set_viewport_size({"width": 390, "height": 500})
    held = []
    page.route("**/identify", lambda route: route.continue_() if held else held.append(route))
    choose(page, photo_of("Ana", "side-lit"))
    expect(page.locator("#answer")).to_have_text("Looking at side-lit.jpg…")
    while not held:
        page.evaluate("0")  # lets Playwright call the handler
    choose(page, photo_of("Bo", "even"))
    expect(page.locator("#faces strong")).to_have_text(["Bo"])
    expect(page.locator("#faces strong")).to_be_in_viewport()
    held[0].continue_()
    expect(page.get_by_role("progressbar")).to_be_hidden()
    assert page.locator("#faces strong").all_inner_texts() == ["Bo"]

    (tmp_path / "notes.jpg").write_text("words")
    choose(page, tmp_path / "notes.jpg")
    expect(page.locator("#answer")).to_contain_text("notes.jpg: not an image")


def test_the_webcam_identifies_says_when_it_stops_and_is_let_go(page, look, press):
    press("Use the webcam")
    press("Take the photo")
    expect(page.locator("#faces strong")).to_have_text(["Bo"])
    look("webcam")
    page.locator("video").evaluate("video => video.srcObject.getTracks()[0].stop()")
    press("Take the photo")
    expect(page.get_by_role("alert")).to_contain_text("The webcam has stopped")

    press("Use the webcam")
    stream = page.locator("video").evaluate_handle("video => video.srcObject")
    press("People")
    expect(page.locator("h2")).to_have_text("5 people")
    assert not stream.evaluate("stream => stream.active")


def test_the_place_and_the_sign_in_outlast_reload_back_and_a_new_tab(page, link, look, press):
    assert "token" not in page.url
    press("People")
    page.get_by_label("Find a name").press_sequentially("che")
    expect(page.locator("#cards strong")).to_have_text(["Chen"])
    page.locator("#cards a").click()
    expect(page.locator("h2")).to_be_focused()
    page.reload()
    expect(page.locator("h2")).to_have_text("Chen")
    page.go_back()
    expect(page.get_by_label("Find a name")).to_have_value("che")

    second = page.context.new_page()
    second.goto(page.url)
    expect(second.locator("#cards strong")).to_have_text(["Chen"])
    press("Sign out", second)
    expect(page.locator("h2")).to_have_text("Sign in")
    second.close()

    page.emulate_media(color_scheme="dark")
    page.goto(f"{link}x")
    expect(page.get_by_role("alert")).to_contain_text("no longer works")
    look("sign-in")
    page.get_by_label("Link or token").fill(link)
    press("Sign in")
    expect(page.locator("h2")).to_have_text("Who is this?")


def test_a_banner_says_how_to_get_the_models(page):
    page.get_by_text("The face models are not installed").click()
    expect(page.locator("#banner pre")).to_contain_text("facenis models install")


@pytest.mark.usefixtures("deep_model")
def test_the_banner_goes_once_the_models_are_in_use(page, gallery):
    expect(page.locator("#banner")).to_contain_text("not in use")
    gallery.rebuild("fused")
    expect(page.locator("#banner")).to_be_hidden()


def test_the_api_docs_have_an_example_the_errors_and_each_call(page, look, press):
    press("API")
    expect(page.locator("article", has_text="POST /verify")).to_contain_text("false_match_rate")
    expect(page.locator("article", has_text="GET /visits/daily")).to_contain_text("since")
    expect(page.locator("article", has_text="Example")).to_contain_text("curl")
    expect(page.locator("article", has_text="Errors")).to_contain_text("over 25 MB")
    look("docs")
