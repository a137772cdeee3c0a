"""How the results of searches are printed."""

from collections import Counter
from dataclasses import asdict

from facenis.cli.options import Format
from facenis.cli.output import Printer, counted
from facenis.core.boxes import Box
from facenis.core.results import Result


def summary(photos: int, statuses: Counter[str], other_files: int) -> str:
    counts = ", ".join(f"{count} {status}" for status, count in statuses.most_common())
    passed = f" Passed over {counted(other_files, 'file')} of other kinds." if other_files else ""
    return f"{counted(photos, 'photo')}{': ' if counts else ''}{counts}.{passed}"


def box_cells(box: Box | None) -> dict[str, int | None]:
    return asdict(box) if box else dict.fromkeys(["left", "top", "right", "bottom"])


class ResultPrinter:
    def __init__(self, output_format: Format, top: int, path_width: int = 0) -> None:
        widths = {"path": min(path_width, 60), "status": 9, "person": 12, "at": 9, "details": 0}
        self._print, self._top = Printer(output_format, widths), top

    def __call__(self, result: Result) -> None:
        candidates = ", ".join(f"{c.person} {c.score:z.1f}" for c in result.candidates)
        plain = {"path": result.path, "status": result.status, "person": result.person}
        cells: dict[str, object] = {**plain, **box_cells(result.box), "reason": result.reason}
        for rank in range(min(self._top, 100)):
            candidate = result.candidates[rank] if rank < len(result.candidates) else None
            cells[f"candidate_{rank + 1}"] = candidate and candidate.person
            cells[f"score_{rank + 1}"] = candidate and candidate.score
        reason = f"({result.reason})" if candidates and result.reason else result.reason
        row = plain | {
            "at": result.box and f"{result.box.left},{result.box.top}",
            "details": " ".join(filter(None, [candidates, reason])),
        }
        self._print(result.to_dict(), row=row, cells=cells)
