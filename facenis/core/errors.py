"""Everything that facenis raises on purpose. Each message is written for the user."""


class FacenisError(Exception):
    """The base of the others."""


class InputError(FacenisError, ValueError):
    """A name, option, list or folder cannot be used."""


class PhotoError(FacenisError):
    """A photo cannot be read, or does not hold the face that was asked for."""


class PipelineError(FacenisError):
    """A pipeline cannot be built, or a stage broke its contract."""


class ModelError(PipelineError):
    """A model is missing or damaged."""


class GalleryError(FacenisError):
    """A gallery cannot be opened or changed."""


class UnknownPersonError(GalleryError):
    """Nobody of this name is enrolled."""


class ConflictError(GalleryError):
    """A change does not fit the people and samples that there are."""

    def __init__(self, message: str, *, other: str | None = None) -> None:
        super().__init__(message)
        self.other = other
        """Whoever is in the way, if anyone is."""


class RebuiltError(GalleryError):
    """The gallery changed over to another pipeline in the middle of a call."""


class ClusterError(FacenisError):
    """A Dask cluster cannot be reached, or cannot do the work."""


class VideoError(FacenisError):
    """A video file, camera or stream cannot be read."""


class TruncatedVideoError(VideoError):
    """A recording ends long before it should. What came before has been handled."""


class SinkError(FacenisError):
    """A visit cannot be delivered to a sink, or to the log."""


class VisitRefusedError(SinkError):
    """A sink will never take this visit, so it is not tried again."""


def missing_extra(feature: str, extra: str) -> str:
    return f'{feature} needs more packages: in a clone of facenis, run `pip install ".[{extra}]"`'
