import os
import subprocess
import sys

import pytest

from facenis.demo import photo_of


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="there is no full device")
@pytest.mark.usefixtures("gallery")
@pytest.mark.parametrize("command", [["gallery", "list"], ["identify", photo_of("Ana", "even")]])
def test_a_full_disk_on_standard_output_is_one_message(command):
    with open("/dev/full", "w") as full:
        done = subprocess.run(
            [sys.executable, "-m", "facenis", *command], stdout=full, stderr=subprocess.PIPE
        )
    assert done.returncode == 2
    assert done.stderr == b"Error: cannot write the results: No space left on device\n"
