"""The page's People tab."""

from datetime import date

import numpy as np
from playwright.sync_api import expect

from facenis.demo import photo_of
from facenis.io.roster import Entry


def open_person(page, name):
    page.get_by_role("link", name="People", exact=True).click()
    page.locator("#cards a", has_text=name).click()


def test_everyone_can_be_browsed(page, gallery, look, press):
    noise = np.random.default_rng(0).integers(256, size=(45, 48, 42), dtype=np.uint8)
    entries = [Entry(f"Zed {number:02}", face) for number, face in enumerate(noise)]
    list(gallery.enroll_many(entries, cropped=True, force=True))
    press("People")
    expect(page.locator("#cards img")).to_have_count(48)
    look("people")
    press("Next")
    expect(page.locator("#cards strong")).to_have_text(["Zed 43", "Zed 44"])
    expect(page.get_by_role("button", name="Next")).to_be_focused()


def test_a_person_gains_and_loses_a_photo_is_renamed_expires_and_is_erased(
    page, gallery, look, press
):
    first, photos = gallery.profile("Ana").samples[0].sample, page.locator("#samples img")
    open_person(page, "Ana")
    page.set_input_files("#samples + .row input", photo_of("Ana", "side-lit"))
    press("Ana", page.locator("#rows"))
    expect(photos).to_have_count(2)
    look("person")
    press("Remove")
    press("Remove the photo")
    expect(page.get_by_role("status")).to_contain_text("removed")
    expect(page.locator("#samples")).to_be_focused()
    assert [sample.sample > first for sample in gallery.profile("Ana").samples] == [True]

    page.get_by_label("Name").fill("..")
    press("Rename")
    expect(page.get_by_role("status")).to_contain_text("now called ..")
    page.get_by_label("Stop recognising them from").fill("2020-03-01")
    press("Set the expiry")
    expect(page.locator("main")).to_contain_text("Expired on 1 March 2020")
    assert gallery.person("..").expires_on == date(2020, 3, 1)
    press("Never expire")
    expect(page.get_by_role("status")).to_contain_text("does not expire")
    assert gallery.person("..").expires_on is None

    press("Erase this person…")
    page.keyboard.press("Enter")  # the focus is on Cancel
    expect(page.get_by_role("button", name="Erase this person…")).to_be_focused()
    assert len(gallery.people()) == 5
    press("Erase this person…")
    press("Erase")
    expect(page.locator("h2")).to_have_text("4 people")


def test_two_names_are_merged_from_the_audit_a_taken_name_or_a_search(page, gallery, look, press):
    for name in ("Ana", "Bo", "Chen"):
        gallery.enroll(f"{name} 2", photo_of(name, "side-lit"), force=True)
    page.reload()
    open_person(page, "Ana 2")
    press("Check for mistakes")
    expect(page.locator("#audit")).to_contain_text("Ana and Ana 2 are probably one person")
    assert "Chen" not in page.inner_text("#audit")
    look("audit")
    press("Keep the name Ana")
    press("Merge into Ana")
    expect(page.locator("#samples img")).to_have_count(2)

    open_person(page, "Bo 2")
    page.get_by_label("Name").fill("bo")
    press("Rename")
    press("Merge into Bo")
    expect(page.locator("#samples img")).to_have_count(2)

    open_person(page, "Chen 2")
    press("Merge with someone…")
    expect(page.locator("dialog img")).to_have_count(5)
    look("choose")
    page.keyboard.type("che")
    expect(page.locator("dialog li")).to_have_text(["Chen"])
    press("Chen", page.get_by_role("dialog"))
    press("Merge into Chen")
    expect(page.locator("#samples img")).to_have_count(2)
    assert [person.samples for person in gallery.people()] == [2, 2, 2, 1, 1]
