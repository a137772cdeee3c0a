"""What each kind of stage must do. Data flows through them in the order of this file.

A stage is built with its options as keyword arguments, and may be called from several threads at
once. Grey images are float32, with levels in 0..255. A stage whose output depends on anything but
its options, such as a model or its own version, says so in a string attribute `fingerprint`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from facenis.core.arrays import Array, Floats, Mask
from facenis.core.boxes import Box
from facenis.core.kinds import KINDS
from facenis.core.results import Visit
from facenis.faces.detections import Veto
from facenis.faces.face import Face
from facenis.models.canonical import CanonicalModel
from facenis.nis import Eigenspace


@dataclass(frozen=True, eq=False)
class Alignment:
    """(5, 2) landmarks: the eye corners from left to right, then the base of the nose.

    `confidence` that this is a face, and the share of it that is `visible`, lie in 0..1.
    A detection with a confidence under 0.8 is dropped.
    """

    landmarks: Floats
    confidence: float = 1.0
    visible: float = 1.0


@runtime_checkable
class Detector(Protocol):
    def detect(self, grey: Floats) -> list[Box]:
        """Rough boxes, from brows to chin, of whatever may be a face, the likeliest first."""


@runtime_checkable
class AdjustableDetector(Protocol):
    """What a detector adds if `--smallest-face` is to work with it."""

    def detect_from(self, grey: Floats, smallest_face: float) -> list[Box]:
        """Like `detect`, for faces of this many pixels across or more."""


@dataclass(frozen=True, eq=False)
class Proposal:
    """What may be a face. `keypoints` are (5, 2): the eyes, the nose's tip, the mouth's corners.

    With keypoints and a `confidence` of 0.6, it is kept even if the aligner turns it down.
    """

    box: Box
    keypoints: Floats | None = None
    confidence: float = 0.0


@runtime_checkable
class KeypointDetector(Protocol):
    """What a detector adds if it sees colour, and can place a turned face by itself."""

    def propose(self, pixels: Array, smallest_face: float | None) -> list[Proposal]:
        """Like `detect`, for grey or RGB pixels, uint8 or uint16. None asks for its default."""


@runtime_checkable
class TwoPassDetector(Protocol):
    """What a detector adds if its first search leaves out small or difficult faces, for speed."""

    def look_closer(self, pixels: Array) -> list[Proposal]:
        """A slower search, for a photo in which the first found no face."""


@runtime_checkable
class Aligner(Protocol):
    def align(self, grey: Floats, box: Box) -> Alignment | None:
        """The face in or near this box, or None if there is clearly none."""


@runtime_checkable
class RefiningAligner(Protocol):
    """What an aligner adds if it is quicker from a detector's keypoints than from a box."""

    def refine(self, grey: Floats, guess: Floats) -> Alignment:
        """Like `align`, from landmarks that are nearly right."""


@runtime_checkable
class Corrector(Protocol):
    @property
    def size(self) -> tuple[int, int]:
        """The (width, height) of the aligned faces that it wants."""

    def correct(self, faces: Floats) -> Floats:
        """Take the light out of (count, height, width) aligned faces, keeping that shape."""


@runtime_checkable
class Registrar(Protocol):
    def register(self, corrected: Floats) -> Eigenspace:
        """One person's eigenspace, from one or more (count, height, width) corrected faces."""


@runtime_checkable
class Matcher(Protocol):
    def match(self, corrected: Floats, eigenspaces: Sequence[Eigenspace]) -> Floats:
        """How like each person a (height, width) corrected face is; higher is more alike."""


@runtime_checkable
class Embedder(Protocol):
    def embed(self, face: Face) -> Floats:
        """A vector whose cosine with another face's is high for the same person."""


@runtime_checkable
class Check(Protocol):
    def check(self, pixels: Array, box: Box) -> Veto | None:
        """None lets a match stand. `pixels` are the whole photo: grey or RGB, uint8 or uint16."""


@runtime_checkable
class QualityAwareEmbedder(Protocol):
    """What an embedder adds if its vectors show how well it could see the face."""

    def weakness(self, embedding: Floats) -> float:
        """0 for a clear portrait, and 1 where it made out next to nothing."""


@runtime_checkable
class ViewableEmbedder(Protocol):
    """What an embedder adds to appear in the picture of `facenis explain`."""

    def view(self, face: Face) -> Floats:
        """The RGB chip, in 0..255, that its network is shown."""


@runtime_checkable
class ViewableMatcher(Protocol):
    """What a matcher adds to appear in the picture of `facenis explain`."""

    def ignored(self, corrected: Floats, eigenspace: Eigenspace) -> Mask:
        """The pixels that add nothing to this person's score."""


@runtime_checkable
class CanonicalCorrector(Protocol):
    """What a corrector adds if `facenis correct` is to use its canonical eigenspaces."""

    @property
    def canonical(self) -> CanonicalModel: ...


def repairs_occlusion(corrector: object) -> bool:
    """Whether it deals with covers itself. Otherwise they are smoothed over, and then blanked."""
    return bool(getattr(corrector, "repairs_occlusion", False))


def suits_shortlist(stage: object) -> bool:
    """Whether a corrector gives, or a matcher compares, local texture in −1..1 at 84×96."""
    return bool(getattr(stage, "suits_shortlist", False))


@runtime_checkable
class Sink(Protocol):
    """Takes visits somewhere. It is no part of a pipeline, and one thread calls `send`."""

    def send(self, visit: Visit) -> None:
        """Return once the visit is delivered. After an exception it is sent again, in order."""


@runtime_checkable
class ConnectedSink(Protocol):
    """What a sink adds if it holds a connection, and shows whether the cameras work."""

    def set_camera(self, camera: str, is_online: bool) -> None:
        """Called on a camera's own thread, before its first visit and at each change: be quick."""

    def close(self) -> None:
        """Called once, when watching is over."""


PROTOCOLS: dict[str, type] = dict(
    zip(
        KINDS,
        (Detector, Aligner, Corrector, Registrar, Matcher, Embedder, Check, Sink),
        strict=True,
    )
)
