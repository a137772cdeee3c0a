"""Set up .venv with this checkout, then run facenis or its tests. Needs only Python 3.11 or later.

python3 scripts/run.py demo       any facenis command, with its arguments
python3 scripts/run.py test       the tests, with any arguments for pytest
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
HOME = ROOT / ".venv"
PYTHON = HOME / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def install(label: str, projects: "list[Path]", extra: str = "") -> None:
    """Install these projects, unless that was done since their pyproject.toml last changed."""
    recipes = b"".join(bytes(p) + (p / "pyproject.toml").read_bytes() for p in projects)
    digest, stamp = hashlib.sha256(recipes).hexdigest(), HOME / f"{label}.stamp"
    if stamp.exists() and stamp.read_text() == digest:
        return
    print(f"Installing into {HOME} ...", file=sys.stderr)
    if not any(HOME.glob("*.stamp")):
        venv.create(HOME, with_pip=True, symlinks=sys.platform != "win32")
    editables = [f"--editable={p}{extra if p == ROOT else ''}" for p in projects]
    if subprocess.call([PYTHON, "-m", "pip", "install", "--quiet", *editables], stdout=sys.stderr):
        sys.exit("The installation failed; pip says why above.")
    stamp.write_text(digest)


def main(arguments: "list[str]") -> int:
    if sys.version_info < (3, 11):  # noqa: UP036 - this runs before pip can say so
        sys.exit("facenis needs Python 3.11 or later.")
    if arguments[:1] == ["test"]:
        plugins = [path.parent for path in sorted(ROOT.glob("plugins/*/pyproject.toml"))]
        install("test", [ROOT, *plugins], "[test]")
        return subprocess.call([PYTHON, "-m", "pytest", *arguments[1:]], cwd=ROOT)
    install("run", [ROOT])
    return subprocess.call([PYTHON, "-m", "facenis", *arguments])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
