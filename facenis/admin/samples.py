"""Changes to a person's samples, after which their template is remade."""

from facenis.core.errors import ConflictError
from facenis.engine.engine import Engine
from facenis.engine.rebuild import refit
from facenis.gallery import tables
from facenis.gallery.store import Store
from facenis.pipeline.pipeline import Pipeline


def merge(engine: Engine, name: str, into: str) -> None:
    """`into` keeps its name and id, and takes the earlier of the two expiry dates."""
    pipeline = engine.pipeline
    with engine.writing(pipeline) as writer:
        source, target = writer.person(name), writer.person(into)
        if source.id == target.id:
            raise ConflictError(f"{source.name} cannot be merged into themselves")
        writer.add_samples(target.id, writer.samples(source.id))
        writer.log.move(source.id, to=target.id)
        writer.remove_person(source.id)
        writer.forget_file_names(target.id, source.name)
        writer.change_person(
            target.id,
            expires_on=source.earlier_expiry(target),
            external_id=target.external_id or source.external_id,
        )
        refit(writer, pipeline, target.id)
    engine.store.database.scrub(tables.people, tables.visits)


def remove_sample(store: Store, pipeline: Pipeline, name: str, sample_id: int) -> None:
    """Needs no `Engine`, since a damaged sample may be what keeps one from starting."""
    with store.writing() as writer:
        person = writer.person(name)
        numbers = [sample.id for sample in writer.samples(person.id)]
        if sample_id not in numbers:
            listed = ", ".join(map(str, numbers))
            raise ConflictError(f"{person.name} has no sample {sample_id}, only {listed}")
        if len(numbers) == 1:
            raise ConflictError(f"that is the only sample of {person.name}: remove the person")
        writer.remove_sample(sample_id)
        if writer.settings().fingerprint == pipeline.fingerprint:
            refit(writer, pipeline, person.id)
        else:
            writer.set_template(person.id, b"")  # the upgrade that is due remakes it
