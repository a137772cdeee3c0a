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
