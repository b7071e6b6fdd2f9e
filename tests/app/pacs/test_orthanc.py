import os
import subprocess
import sys
from pathlib import Path

from tests.app.pacs.orthanc import PLUGIN


def test_round_trip_by_dicom_and_dicomweb_with_orthanc_down_and_up(tmp_path, missing):
    apart = ["unshare", "--map-root-user", "--net"]
    if not PLUGIN.exists() or subprocess.run([*apart, "true"]).returncode:
        missing("Install orthanc, orthanc-dicomweb and iproute2, and allow user namespaces.")
    subprocess.run(
        [*apart, sys.executable, "-m", "tests.app.pacs.orthanc", tmp_path],
        cwd=Path(__file__).parents[3],
        env=os.environ | {"PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin"},
        check=True,
    )
