"""The kinds of stage. Each has a protocol in stages/, and entry points facenis.KIND."""

PIPELINE_KINDS = ("detect", "align", "correct", "register", "match", "embed", "check")
"""Those that a gallery's pipeline is made of, in the order in which a photo meets them."""

KINDS = (*PIPELINE_KINDS, "sink")
