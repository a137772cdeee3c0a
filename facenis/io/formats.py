"""Which files are photos: opens those that can be read, and names those that cannot."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO

from PIL import ExifTags, Image, JpegImagePlugin, UnidentifiedImageError

from facenis.core.errors import PhotoError

# Named, so that no file can reach a Pillow plugin that runs a program, as EPS does.
_PILLOW_FORMATS = ["PNG", "PPM", "GIF", "BMP", "WEBP", "TIFF", "AVIF", "JPEG2000"]
_START_OF_JPEG = b"\xff\xd8\xff"
_RAW = "camera RAW"
_UNSUPPORTED_PHOTOS = {
    **dict.fromkeys((".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dcr", ".dng", ".erf"), _RAW),
    **dict.fromkeys((".iiq", ".kdc", ".mrw", ".nef", ".nrw", ".orf", ".pef", ".raf"), _RAW),
    **dict.fromkeys((".rw2", ".rwl", ".sr2", ".srf", ".srw", ".x3f"), _RAW),
    ".jxl": "JPEG XL",
    ".jxr": "JPEG XR",
}
_UNSUPPORTED = _UNSUPPORTED_PHOTOS | {
    **dict.fromkeys((".avi", ".mkv", ".mov", ".mp4", ".webm"), "video"),
    **{f".{name.lower()}": name for name in ("EPS", "ICO", "PCX", "PDF", "QOI", "SVG", "TGA")},
    ".dcm": "DICOM",
    ".exr": "OpenEXR",
    ".psd": "Photoshop",
    ".xcf": "GIMP",
}
_REDUCED_RESOLUTION = 1  # a bit of TIFF's NewSubfileType

PHOTO_SUFFIXES = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".jp2", ".heic", ".heif", ".hif", ".avif", ".webp"),
    *(".png", ".tif", ".tiff", ".bmp", ".gif", ".pgm", ".ppm", ".pbm", ".pnm"),
    *_UNSUPPORTED_PHOTOS,  # so that one in a folder gets a line that says why it is not read
}


class Jpeg(JpegImagePlugin.JpegImageFile):
    """Pillow reads the resolution from EXIF as it opens a JPEG, and gives up if that is faulty."""

    def getexif(self) -> Image.Exif:
        """Only the orientation."""
        exif = Image.Exif()
        exif[ExifTags.Base.Orientation] = orientation(super().getexif)
        return exif


def orientation(read_exif: Callable[[], Image.Exif]) -> int:
    """EXIF's number for the turn that makes an image upright; 1, for none, if it is unreadable."""
    try:
        return int(read_exif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # noqa: BLE001 - faulty EXIF raises many kinds, and viewers ignore it
        return 1


def open_image(file: IO[bytes]) -> Image.Image:
    """The image, with only its header decoded. Raises `PhotoError` for another kind of file."""
    if not file.read(1):
        raise PhotoError("the file is empty")
    file.seek(0)
    suffix = Path(str(getattr(file, "name", ""))).suffix.lower()
    image = _identified(file)
    if image is None:
        raise _refusal(_unsupported_format(file, suffix))
    if image.format == "TIFF" and (_UNSUPPORTED.get(suffix) == _RAW or _is_preview(image)):
        raise _refusal(_RAW)
    return image


def has_image_content(path: str | Path) -> bool:
    try:
        with open(path, "rb") as file:
            return _identified(file) is not None
    except Exception:  # noqa: BLE001 - whatever is wrong, reading it as a photo will report
        return True


def _identified(file: IO[bytes]) -> Image.Image | None:
    signature = file.read(12)
    file.seek(0)
    if signature.startswith(_START_OF_JPEG):
        return Jpeg(file)
    with suppress(UnidentifiedImageError):
        return Image.open(file, formats=_PILLOW_FORMATS)
    # Not registered with Pillow, which would change it for the program that imports us.
    import pillow_heif

    file.seek(0)
    is_heif = pillow_heif.get_file_mimetype(signature).startswith("image/hei")
    open_heif: Callable[[IO[bytes]], Image.Image] = pillow_heif.HeifImageFile
    return open_heif(file) if is_heif else None


def _is_preview(tiff: Image.Image) -> bool:
    """Most RAW files are TIFFs whose first image, the one that Pillow reads, is a thumbnail."""
    tags = tiff.getexif()
    is_reduced = tags.get(ExifTags.Base.NewSubfileType, 0) & _REDUCED_RESOLUTION
    return bool(is_reduced) or ExifTags.Base.DNGVersion in tags


def _unsupported_format(file: IO[bytes], suffix: str) -> str | None:
    """By content, and else by name, since many RAW formats have no signature of their own."""
    import puremagic

    try:
        suffixes = [match.extension for match in puremagic.magic_stream(file)[:1]]
    except puremagic.PureError:
        suffixes = []
    return next(filter(None, map(_UNSUPPORTED.get, [*suffixes, suffix])), None)


def _refusal(file_format: str | None) -> PhotoError:
    if file_format is None:
        return PhotoError("not an image, or its header is damaged")
    return PhotoError(f"{file_format} files are not read as photos: export a JPEG or PNG")
