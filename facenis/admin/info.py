"""A gallery at a glance."""

from dataclasses import dataclass

from facenis.gallery.store import Store


@dataclass(frozen=True)
class GalleryInfo:
    path: str
    """Or a server's URL, without its password."""
    pipeline: str
    people: int
    samples: int
    false_match_rate: float
    own_calibration: bool
    bytes: int
    fingerprint: str


def info(store: Store) -> GalleryInfo:
    with store.reading() as reader:
        settings, people, samples = reader.settings(), reader.count_people(), reader.count_samples()
    return GalleryInfo(
        path=str(store.database),
        pipeline=settings.pipeline_name,
        people=people,
        samples=samples,
        false_match_rate=settings.rate_in_force,
        own_calibration=settings.calibration is not None,
        bytes=store.database.size(),
        fingerprint=settings.fingerprint,
    )
