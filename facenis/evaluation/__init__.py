"""Measures pipelines on a protocol: who is enrolled from which photos, and who is then shown."""

from facenis.evaluation.metrics import Rate, Summary, summarize
from facenis.evaluation.protocol import Protocol, read_protocol
from facenis.evaluation.report import write_report, write_scores
from facenis.evaluation.run import Evaluation, evaluate

__all__ = [
    "Evaluation",
    "Protocol",
    "Rate",
    "Summary",
    "evaluate",
    "read_protocol",
    "summarize",
    "write_report",
    "write_scores",
]
