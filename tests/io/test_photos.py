import io
import struct
import zlib

import cv2
import numpy as np
import pytest
from helpers import image
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image

from facenis import PhotoError
from facenis.io.folders import PhotoFinder
from facenis.io.photos import load_photo

# Not square, so that a missed quarter turn shows.
PHOTO = image("Ana", "side-lit").crop((10, 0, 270, 300))
GREY = np.asarray(PHOTO.convert("L")).astype(np.uint16)
UNDO_ORIENTATION = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


def saved(picture, file_format, **options):
    file = io.BytesIO()
    picture.save(file, file_format, **options)
    return file.getvalue()


def oriented(picture, orientation, file_format):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    stored = picture.transpose(UNDO_ORIENTATION[orientation]) if orientation > 1 else picture
    return saved(stored, file_format, exif=exif.tobytes())


def deep_colour(suffix, factor):
    return cv2.imencode(suffix, np.asarray(PHOTO)[..., ::-1].astype(np.uint16) * factor)[
        1
    ].tobytes()


FORMS = {
    **{name: lambda name=name: saved(PHOTO, name) for name in ["PNG", "TIFF", "BMP", "GIF", "PPM"]},
    **{name: lambda name=name: saved(PHOTO, name, quality=90) for name in ["HEIF", "AVIF", "WEBP"]},
    **{f"JPEG turned {n}": lambda n=n: oriented(PHOTO, n, "JPEG") for n in range(1, 9)},
    **{f"{f} turned": lambda f=f: oriented(PHOTO, 6, f) for f in ["PNG", "TIFF", "HEIF", "AVIF"]},
    "PGM": lambda: saved(PHOTO.convert("L"), "PPM"),
    "CMYK": lambda: saved(PHOTO.convert("CMYK"), "JPEG", quality=95),
    "palette": lambda: saved(PHOTO.quantize(), "PNG"),
    "alpha": lambda: saved(PHOTO.convert("RGBA"), "PNG"),
    "grey and alpha": lambda: saved(PHOTO.convert("LA"), "PNG"),
    "16-bit PNG": lambda: saved(Image.fromarray(GREY * 257), "PNG"),
    "12-bit TIFF": lambda: saved(Image.fromarray(GREY * 16), "TIFF"),
    "12-bit PGM": lambda: saved(Image.fromarray(GREY * 16), "PPM"),
    **{f"12-bit colour {s}": lambda s=s: deep_colour(s, 16) for s in [".png", ".tiff", ".ppm"]},
    "PIL image": lambda: Image.open(io.BytesIO(oriented(PHOTO, 8, "JPEG"))),
    "RGB array": lambda: np.asarray(PHOTO),
    "float array": lambda: np.asarray(PHOTO) / 255,
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_answer(gallery, form):
    [clean], [result] = gallery.identify(PHOTO), gallery.identify(FORMS[form]())
    assert result.person == clean.person == "Ana"
    assert result.box.iou(clean.box) > 0.9


@pytest.mark.parametrize("suffix", [".png", ".tiff", ".ppm"])
def test_deep_colour_keeps_its_low_bits(suffix):
    assert len(np.unique(load_photo(deep_colour(suffix, 16)).pixels)) == len(np.unique(PHOTO))


def test_48_megapixels_give_a_box_in_the_upright_photo(gallery):
    large = Image.new("RGB", (6000, 8000))
    large.paste(PHOTO.resize((1300, 1500)), (3000, 5000))
    [small], [result] = gallery.identify(PHOTO), gallery.identify(oriented(large, 6, "JPEG"))
    assert result.person == "Ana"
    expected = 3000 + 5 * small.box.left, 5000 + 5 * small.box.top
    assert (result.box.left, result.box.top) == pytest.approx(expected, abs=40)


def header_only_png(side):
    header = b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0)
    chunk = struct.pack(">I", 13) + header + struct.pack(">I", zlib.crc32(header))
    return b"\x89PNG\r\n\x1a\n" + chunk + b"\0\0\0\0IDAT"


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (b"", "empty"),
        (b"just some words", "not an image"),
        (saved(PHOTO, "JPEG")[:3000], "truncated"),
        (saved(PHOTO, "PNG")[:9000], "truncated"),
        (header_only_png(14_200), "200 megapixels"),
        (header_only_png(60_000), "200 megapixels"),
        (header_only_png(14_000), "truncated"),
        ("no/such/file.jpg", "no such file"),
        (np.zeros((3, 40, 40)), "shape"),
        (np.full((40, 40), np.nan), "not finite"),
        (None, "a path, bytes"),
    ],
    ids=range(11),
)
def test_a_bad_photo_names_its_cause(source, cause):
    with pytest.raises(PhotoError, match=cause):
        load_photo(source)


@pytest.mark.filterwarnings("ignore")
@given(st.sampled_from(["JPEG", "PNG", "GIF", "TIFF", "WEBP", "BMP"]), st.integers(0, 10**6))
def test_a_damaged_file_is_read_or_refused(file_format, seed):
    content, rng = (
        bytearray(saved(PHOTO.resize((24, 24)), file_format)),
        np.random.default_rng(seed),
    )
    for place in rng.integers(0, len(content), 4):
        content[place] = rng.integers(256)
    try:
        photo = load_photo(bytes(content))
    except PhotoError:
        return
    assert photo.pixels.size


@pytest.mark.parametrize("shape", [(1, 1), (1, 900), (900, 2), (30, 30)])
def test_a_sliver_of_an_image_has_no_face(gallery, shape):
    sliver = np.random.default_rng(0).integers(0, 255, shape, np.uint8)
    assert gallery.identify(sliver)[0].status == "no_face"
    assert gallery.identify(sliver, cropped=True)[0].person is None


def test_a_folder_gives_its_photos_and_counts_the_rest(tmp_path):
    (tmp_path / "sub, дом").mkdir()
    (tmp_path / ".hidden").mkdir()
    for name in ["A.JPG", "no-suffix", "sub, дом/写真 1.txt", ".b.jpg", ".hidden/c.jpg"]:
        (tmp_path / name).write_bytes(saved(PHOTO, "PNG"))
    for name in ["broken.jpg", "notes.txt"]:
        (tmp_path / name).write_text("words")
    (tmp_path / "sub, дом" / "loop").symlink_to(tmp_path)
    finder = PhotoFinder()
    expected = ["A.JPG", "broken.jpg", "no-suffix", "sub, дом/写真 1.txt"]
    assert list(finder.find([tmp_path])) == [str(tmp_path / name) for name in expected]
    assert finder.other_files == 1
