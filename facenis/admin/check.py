"""Whether everything in a gallery is whole and consistent. Changes nothing."""

import hashlib
from collections.abc import Iterator

from facenis.core.errors import GalleryError
from facenis.engine import serialization
from facenis.gallery.index_blocks import unpack_block
from facenis.gallery.records import Person
from facenis.gallery.store import Store
from facenis.gallery.transactions import Reader


def check(store: Store) -> list[str]:
    """What is wrong; empty for a sound gallery."""
    faults: list[str] = []
    try:
        faults += store.database.faults()
        with store.reading() as reader:
            sketcher, people = reader.settings().sketcher, reader.people()
            for digest, content in reader.model_files().items():
                if hashlib.sha256(content).hexdigest() != digest:
                    faults.append("a stored model file is damaged")
            for person in people:
                own = _faults_of(reader, person, reader.template(person.id))
                faults += [f"{person.name}: {fault}" for fault in own]
            blocks = (unpack_block(reader.block(number) or b"") for number in reader.block_stamps())
            if sketcher and {n for block in blocks for n in block} != {p.id for p in people}:
                faults.append("the search index is out of step: `facenis gallery rebuild` mends it")
    except GalleryError as error:
        faults.append(str(error))
    return faults


def _faults_of(reader: Reader, person: Person, template: bytes | None) -> Iterator[str]:
    try:
        for sample in reader.samples(person.id):
            serialization.unpack_face(sample)
            serialization.unpack_features(sample.features)
        if template is None or serialization.unpack_template(template).photos != person.samples:
            yield "the template does not fit the samples: `facenis gallery rebuild` remakes it"
    except GalleryError as error:
        yield str(error)
