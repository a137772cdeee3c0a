"""How many wrong faces enrolment lets in, and how many honest ones it refuses.

Takes a protocol of snapshots, and then any protocols whose probes are honest photos in hard light.
"""

from collections import defaultdict

from benchmarks.common import print_table, protocols_from_arguments
from facenis import Gallery
from facenis.io.roster import Entry

_TRIES = 100


def accepted(gallery: Gallery, offers: list[tuple[str, str]], *, cropped: bool = False) -> str:
    """Each is offered alone, to the gallery as it is."""
    outcomes = [
        next(gallery.enroll_many([Entry(*offer)], face="center", cropped=cropped, dry_run=True))
        for offer in offers
    ]
    return f"{sum(outcome.ok for outcome in outcomes)} of {len(outcomes)}"


def enrolled(shots) -> Gallery:
    gallery, entries = Gallery(":memory:", create=True), [Entry(s.person, s.path) for s in shots]
    list(gallery.enroll_many(entries, face="center", cropped=shots[0].cropped, force=True))
    return gallery


def rows(snapshots, *hard_lit):
    shots, later = snapshots.enrolled[:_TRIES], defaultdict(list)
    for shot in snapshots.probes:
        later[shot.person].append(shot.path)
    outsiders = [
        paths[0] for person, paths in later.items() if person not in {s.person for s in shots}
    ]
    with enrolled(shots) as gallery:
        offers = {
            "another person under an enrolled name": [
                (s.person, o) for s, o in zip(shots, outsiders, strict=False)
            ],
            "an enrolled person under a second name": [("New", later[s.person][0]) for s in shots],
            "the same file under a second name": [("New", s.path) for s in shots],
            "an honest second photo": [(s.person, later[s.person][0]) for s in shots],
            "an honest newcomer": [("New", path) for path in outsiders[:_TRIES]],
        }
        yield from ([kind, accepted(gallery, pairs)] for kind, pairs in offers.items())
    for protocol in hard_lit:
        members = {shot.person for shot in protocol.enrolled}
        probes = [shot for shot in protocol.probes if shot.person in members]
        pairs = [(shot.person, shot.path) for shot in probes[:: len(probes) // 300 + 1]]
        with enrolled(protocol.enrolled) as gallery:
            yield [f"honest, {protocol.name}", accepted(gallery, pairs, cropped=probes[0].cropped)]


if __name__ == "__main__":
    print_table(["offered", "accepted"], rows(*protocols_from_arguments(__doc__)))
