"""Strangers named in galleries of any size, and what NIS adds to the network alone.

Takes the work folder of `training.calibration --held-out`, and scores each set's measurements with
the calibration that was fitted on the others. Every probe is a stranger once its own person is left
out, which gives far more strangers than the protocols have. Faces not found are not counted.
"""

import argparse
import json
import pickle
from collections import defaultdict
from pathlib import Path

import numpy as np

from benchmarks.common import print_table
from facenis.scoring.calibration import Calibration
from facenis.scoring.comparisons import Comparisons
from facenis.scoring.decision import Policy, is_too_close
from training.calibration import PIPELINES

_DRAWS = 20  # of a small gallery, for each probe


def named(policy: Policy, pairs: Comparisons, columns: np.ndarray) -> np.ndarray:
    """Whom each probe is named as, in a gallery of its row of `columns`; -1 for nobody."""
    parts = (
        np.take_along_axis(part, columns[..., None], 1) for part in (pairs.raw, pairs.conditions)
    )
    gallery = Comparisons(*parts)
    scores = policy.scores(gallery, gallery)
    second, best = np.sort(np.pad(scores, ((0, 0), (1, 0)), constant_values=-99))[:, -2:].T
    is_named = (best >= policy.threshold(columns.shape[1])) & ~is_too_close(best, second)
    return np.where(is_named, columns[np.arange(len(columns)), scores.argmax(axis=1)], -1)


def outcomes(trial, name: str, calibrations: dict) -> dict[str, np.ndarray]:
    policy, pairs = (
        Policy(Calibration.from_dict(calibrations[name])),
        trial.comparisons(PIPELINES[name]),
    )
    same, rng = trial.same, np.random.default_rng(0)
    whom = named(policy, pairs, np.tile(np.arange(same.shape[1]), (len(same), 1)))
    found = {"rightly": ((whom >= 0) & (whom == same.argmax(axis=1)))[same.any(axis=1)]}
    for label, size, draws in (("all", same.shape[1] - 1, 1), ("5", 5, _DRAWS), ("1", 1, _DRAWS)):
        others = (
            np.argsort(rng.random(same.shape) + same)[:, : min(size, same.shape[1] - 1)]
            for _ in range(draws)
        )
        found[label] = np.concatenate([named(policy, pairs, columns) >= 0 for columns in others])
    return found


def percentage(answers: np.ndarray) -> str:
    return f"{100 * answers.mean():.1f}" if len(answers) else ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    table = defaultdict(lambda: defaultdict(list))
    for kept in sorted(parser.parse_args().work.glob("*.pickle")):
        calibrations = json.loads(kept.with_suffix(".json").read_text())
        for trial in pickle.loads(kept.read_bytes()):
            for name in ("sface", "fused", "nis"):
                for label, values in outcomes(trial, name, calibrations).items():
                    table[trial.name.replace(".csv", "")][name, label].append(values)
    columns = [(name, "rightly") for name in ("sface", "fused", "nis")]
    columns += [(name, size) for name in ("fused", "nis") for size in ("all", "5", "1")]
    rows = (
        [setting, *(percentage(np.concatenate(cells[column])) for column in columns)]
        for setting, cells in table.items()
    )
    print_table(["setting", *map(" ".join, columns)], rows)


if __name__ == "__main__":
    main()
