"""A stage option that is a model file."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property


@dataclass(frozen=True)
class ModelFile:
    """The contents of a file that a pipeline names.

    Annotate a stage's option with this type, and users give a path for it. A gallery keeps its own
    copy, so it goes on working if the file is moved.
    """

    content: bytes = field(repr=False)

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.content).hexdigest()
