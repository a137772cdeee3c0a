import io
import struct
import subprocess
import sys
import zlib

import cv2
import numpy as np
import pillow_heif
import pytest
from helpers import image
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image

from facenis import PhotoError
from facenis.io.photos import levels, load_photo

pillow_heif.register_heif_opener()  # to write the files; reading them needs no such thing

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


def with_exif(picture, file_format, *entries):
    """An EXIF block of (tag, type, count, value) entries, taken on trust."""
    fields = b"".join(struct.pack("<HHI4s", *entry) for entry in entries)
    exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, len(entries)) + fields + bytes(4)
    return saved(picture, file_format, exif=exif)


def tiff_with(tags):
    return saved(PHOTO, "TIFF", tiffinfo=tags)


ON_ITS_SIDE = PHOTO.transpose(UNDO_ORIENTATION[6])
TURN_IT = (ExifTags.Base.Orientation, 3, 1, b"\6")
FAULTY_ENTRIES = {
    "a number as text": (ExifTags.Base.XResolution, 2, 3, b"72"),
    "a number with no value": (ExifTags.Base.XResolution, 3, 0, b""),
    "a number cut short": (ExifTags.Base.XResolution, 5, 1, b"\xff\xff"),
}
FORMS = {
    "JPEG with no end marker": lambda: saved(PHOTO, "JPEG")[:-2],
    "JPEG less its last 2%": lambda: (whole := saved(PHOTO, "JPEG"))[: -len(whole) // 50],
    "progressive JPEG cut short": lambda: saved(PHOTO, "JPEG", progressive=True)[:-500],
    "JPEG with a video after it": lambda: oriented(PHOTO, 6, "JPEG") + b"ftypmp42" * 99,
    **{
        f"{name} with unreadable EXIF": lambda name=name: saved(PHOTO, name, exif=b"Exif\0\0words")
        for name in ["JPEG", "PNG", "WEBP"]
    },
    **{
        f"{name} with {fault}": lambda n=name, e=entry: with_exif(ON_ITS_SIDE, n, TURN_IT, e)
        for name in ["JPEG", "PNG", "WEBP"]
        for fault, entry in FAULTY_ENTRIES.items()
    },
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


@pytest.mark.parametrize("orientation", UNDO_ORIENTATION)
def test_each_orientation_gives_the_very_pixels(orientation):
    assert np.array_equal(load_photo(oriented(PHOTO, orientation, "PNG")).pixels, PHOTO)


@pytest.mark.parametrize("depth", [np.uint8, np.uint16])
def test_a_large_photo_is_reduced_as_if_in_one_piece(depth):
    """Bright in its last band only, so that each band's own range would give other levels."""
    rgb = np.asarray(PHOTO.resize((4100, 2200))) // 4
    rgb[-200:] = 255
    stored = rgb if depth is np.uint8 else rgb.astype(np.uint16) * 16
    photo = load_photo(cv2.imencode(".png", stored[..., ::-1])[1].tobytes())
    expected = cv2.resize(rgb, (2050, 1100), interpolation=cv2.INTER_AREA)
    assert (photo.size, photo.pixels.dtype) == ((4100, 2200), depth)
    assert abs(levels(photo.pixels) - expected).max() < 1.5


def test_a_raw_file_is_known_by_its_name_too(tmp_path):
    (tmp_path / "a.NEF").write_bytes(tiff_with({}))
    (tmp_path / "b.orf").write_bytes(b"IIRO" + bytes(99))
    for path in tmp_path.iterdir():
        with pytest.raises(PhotoError, match="camera RAW"):
            load_photo(path)


def test_reading_heic_leaves_the_host_programs_libraries_as_they_were():
    host = """import sys, pillow_heif, PIL.Image
before = dict(vars(pillow_heif.options))
from facenis.io.photos import load_photo
print(load_photo(sys.stdin.buffer.read()).size, vars(pillow_heif.options) == before)
print("HEIF" in PIL.Image.OPEN)"""
    said = subprocess.check_output([sys.executable, "-c", host], input=saved(PHOTO, "HEIF"))
    assert said.decode().split() == ["(260,", "300)", "True", "False"]


def test_48_megapixels_give_a_box_in_the_upright_photo(gallery):
    large = Image.new("RGB", (6000, 8000))
    large.paste(PHOTO.resize((1300, 1500)), (3000, 5000))
    [small], [result] = gallery.identify(PHOTO), gallery.identify(oriented(large, 6, "JPEG"))
    assert result.person == "Ana"
    expected = 3000 + 5 * small.box.left, 5000 + 5 * small.box.top
    assert (result.box.left, result.box.top) == pytest.approx(expected, abs=40)


def header_only_png(side, height=None, bits=8, colour=0):
    header = b"IHDR" + struct.pack(">IIBBBBB", side, height or side, bits, colour, 0, 0, 0)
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
        (header_only_png(2_000_000, 1), "longer than the limit"),
        (tiff_with({ExifTags.Base.NewSubfileType: 1}), "camera RAW"),
        (tiff_with({ExifTags.Base.DNGVersion: b"\1\4\0\0"}), "camera RAW"),
        (b"\xff\x0a" + bytes(range(99, 199)), "JPEG XL"),
        (saved(PHOTO, "PDF"), "PDF"),
        ("no/such/file.jpg", "no such file"),
        (np.zeros((3, 40, 40)), "shape"),
        (np.full((40, 40), np.nan), "not finite"),
        (None, "a path, bytes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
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
