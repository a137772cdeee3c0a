"""The page's Enrol tab."""

import pytest
from helpers import side_by_side
from playwright.sync_api import expect

from facenis.demo import photo_of


@pytest.fixture
def enrol(page, press):
    press("Enrol")

    def offer(name, *photos):
        page.get_by_label("Name").fill(name)
        page.set_input_files("input[type=file]", photos)
        page.click("#enrol")

    return offer


def titles(page):
    return page.locator("#rows .line strong")


def test_photos_wait_for_a_name_and_each_gets_its_own_answer(
    page, enrol, gallery, tmp_path, look, press
):
    name = '<img src=x onerror="boom()"> & Zoë/#?'
    (tmp_path / "notes.jpg").write_text("words")
    side_by_side("Bo", "stranger", light="side-lit").save(tmp_path / "pair.tiff")
    files = [tmp_path / "pair.tiff", photo_of("Ana", "side-lit"), tmp_path / "notes.jpg"]
    enrol("", photo_of("stranger", "even"), *files)
    expect(page.get_by_role("alert")).to_contain_text("name first")
    expect(page.get_by_label("Name")).to_be_focused()
    page.keyboard.insert_text(name)
    page.keyboard.press("Enter")
    expect(titles(page)).to_have_text([f"Stored as {name}", *["Not stored"] * 3])
    said = ["Undo", "has 2 faces", "looks like Ana", "Not an image"]
    expect(page.locator("#rows > li")).to_contain_text(said)
    expect(page.locator("#rows button svg")).to_have_count(2)
    look("enrol")

    press(f"Face 2: looks like {name}")
    expect(page.get_by_alt_text(f"Stored photo of {name}")).to_have_count(2)
    expect(page.locator("#rows > li").nth(1)).to_be_focused()
    press("Add the photo to Ana")
    expect(titles(page).nth(2)).to_have_text("Stored as Ana")
    assert [gallery.person(who).samples for who in (name, "Ana", "Bo")] == [2, 2, 1]
    press("Undo", page.locator("#rows > li").nth(2))
    press("Remove the photo")
    expect(titles(page)).to_have_count(3)
    assert gallery.person("Ana").samples == 1


def test_an_enrolled_name_is_shown_and_asked_about_and_then_cleared(
    page, enrol, gallery, look, press
):
    enrol("bo", photo_of("Bo", "side-lit"))
    expect(page.get_by_role("dialog").get_by_alt_text("Photo of Bo")).to_be_visible()
    look("same-name")
    press("No, someone else")
    expect(page.get_by_label("Name")).to_be_focused()
    assert gallery.person("Bo").samples == 1
    page.click("#enrol")
    press("Yes, add to Bo")
    expect(titles(page)).to_have_text(["Stored as Bo"])
    expect(page.get_by_label("Name")).to_have_value("")


def test_a_failed_photo_is_retried_under_the_corrected_name(page, enrol, gallery, press):
    page.route("**/people", lambda route: route.abort(), times=1)
    enrol("Fya", photo_of("stranger", "even"))
    expect(page.locator("#rows")).to_contain_text("does not answer")
    page.get_by_label("Name").fill("Fay")
    press("Try again as Fay")
    expect(titles(page)).to_have_text(["Stored as Fay"])
    assert [person.name for person in gallery.people("f")] == ["Fay"]


def test_a_guard_is_overruled_only_for_the_name_that_it_refused(page, enrol, gallery, press):
    enrol("Twin", photo_of("Ana", "side-lit"))
    overrule = page.get_by_role("button", name="This is someone else")
    expect(overrule).to_be_visible()
    page.get_by_label("Name").fill("Bo")
    expect(overrule).to_be_hidden()
    page.get_by_label("Name").fill("Twin")
    overrule.click()
    expect(titles(page)).to_have_text(["Stored as Twin"])


def test_someone_erased_while_their_photo_uploads_stays_erased(page, enrol, gallery, press):
    held = []
    page.route("**/people", lambda route: held.append(route), times=1)
    enrol("Bo", photo_of("Bo", "side-lit"))
    press("Yes, add to Bo")
    while not held:
        page.evaluate("0")  # lets Playwright call the handler
    assert page.locator("#rows button").count() == 0
    gallery.remove("Bo")
    held[0].continue_()
    expect(page.locator("#rows")).to_contain_text("Bo was erased")
    assert gallery.people("Bo") == []


@pytest.mark.usefixtures("deep_model")
def test_a_face_unlike_the_persons_own_is_stored_only_on_insisting(page, enrol, gallery, press):
    gallery.rebuild("fused")
    enrol("Ana", photo_of("stranger", "even"))
    press("Yes, add to Ana")
    expect(page.locator("#rows")).to_contain_text("This does not look like Ana")
    assert gallery.person("Ana").samples == 1
    press("It is Ana: add it anyway")
    expect(titles(page)).to_have_text(["Stored as Ana"])
