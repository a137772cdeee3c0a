"""Plants mistakes in a `fused` gallery, and counts what `gallery audit` finds.

Takes a protocol of whole photos, with four or more of each enrolled person.
"""

import tempfile
from collections import defaultdict
from pathlib import Path

from benchmarks.common import protocol_paths
from facenis import Gallery
from facenis.evaluation import read_protocol
from facenis.io.roster import Entry

_PEOPLE, _PLANTED = 200, 20


def main() -> None:
    protocol, albums = read_protocol(protocol_paths(__doc__)[0]), defaultdict(list)
    for shot in protocol.enrolled + protocol.probes:
        albums[shot.person].append(shot.path)
    names = sorted({shot.person for shot in protocol.enrolled})[:_PEOPLE]
    split, donors, hosts = (names[start::10][:_PLANTED] for start in (1, 3, 5))
    filed = {name: albums[name] for name in names}
    for name in split:
        filed[name], filed[f"{name} again"] = albums[name][::2], albums[name][1::2]
    for donor, host in zip(donors, hosts, strict=True):
        filed[host].append(filed[donor].pop())

    with (
        tempfile.TemporaryDirectory() as folder,
        Gallery(Path(folder, "g"), create=True, pipeline="fused") as gallery,
    ):
        entries = [Entry(name, path) for name, paths in filed.items() for path in paths]
        list(gallery.enroll_many(entries, face="center", force=True))
        strays = {gallery.profile(host).samples[-1].sample for host in hosts}
        findings = [finding for finding in gallery.audit() if finding.kind != "poor_sample"]
    pairs = [f for f in findings if f.kind == "same_person" and f.other == f"{f.person} again"]
    misfiled = [f for f in findings if f.sample in strays]
    others = [f.kind for f in findings if f not in pairs + misfiled]
    print(f"{len(entries)} samples of {len(names)} people")
    print(f"split identities found: {len(pairs)} of {len(split)}")
    print(f"misfiled samples found: {len(misfiled)} of {len(hosts)}")
    print("other findings:", {kind: others.count(kind) for kind in set(others)})


if __name__ == "__main__":
    main()
