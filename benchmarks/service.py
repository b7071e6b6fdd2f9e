"""What the service adds to the library, in each mode: python -m benchmarks.service [MODE]…"""

import asyncio
import csv
import os
import re
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from socket import create_connection

from benchmarks.harness import DATA, race, use_one_core
from sonomap.imaging.options import Options
from sonomap.imaging.pipeline import analyze
from sonomap.models.database import Database
from sonomap.models.settings import Settings
from tests.servers import KEY, MODES, Installation, until

MANY_JOBS = 1_000_000
LISTS = (
    "",
    "status=failed",
    "subject=s7&status=succeeded",
    "batch=b7&analysis=tendon",
    "reference=r7",
    "updated_since=2100-01-01T00:00:00Z",
)


def real_scans():
    for row in csv.DictReader((DATA / "tendon/scans.csv").open()):
        image = DATA / "tendon" / row["file"]
        mask = next(image.parent.glob(f"{image.stem}_mask.*"))
        yield image.read_bytes(), mask.read_bytes(), row["spacing_mm"]


def submit(http, image, mask, spacing, wait=30, **fields):
    # Bytes after a picture's end change nothing but its hash, so each upload is stored anew.
    salt = str(time.perf_counter_ns()).encode()
    files = {"image": ("scan", image + salt), "mask": ("mask", mask + salt)}
    reply = http.post(f"/v1/jobs?wait={wait}", files=files, data={"spacing_mm": spacing} | fields)
    assert reply.status_code == (200 if wait else 202), reply.text
    return reply.json()


def overhead(http, scans):
    """The median over the scans of upload to result, less the library's time for the same files."""
    return statistics.median(
        served - direct
        for scan in scans
        for served, direct in [
            race(
                lambda scan=scan: submit(http, *scan),
                lambda scan=scan: analyze(*scan[:2], Options(spacing_mm=scan[2])),
                rounds=9,
            )
        ]
    )


def request_for(path):
    return f"GET {path} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {KEY}\r\n\r\n".encode()


async def polls_a_second(port, job_id, seconds=2):
    """Over bare sockets, since an HTTP library would be slower than the server."""

    async def poll():
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        count, deadline = 0, time.perf_counter() + seconds
        while time.perf_counter() < deadline:
            writer.write(request_for(f"/v1/jobs/{job_id}"))
            head = await reader.readuntil(b"\r\n\r\n")
            assert head.startswith(b"HTTP/1.1 200")
            await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
            count += 1
        writer.close()
        return count

    return sum(await asyncio.gather(*(poll() for _ in range(8)))) / seconds


def overhead_with_streams(service, scans, count=500):
    with ExitStack() as stack:
        for _ in range(count):
            connection = stack.enter_context(create_connection(("127.0.0.1", service.port)))
            connection.sendall(request_for("/v1/events"))
            connection.recv(1000)
        return overhead(service.http, scans)


def batch_rate(http, scans, count=120):
    """Scans a second."""
    began = time.perf_counter()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: submit(http, *scans[n % len(scans)], 0, batch="b"), range(count)))
    for status in ("queued", "running"):
        until(lambda s=status: not http.get(f"/v1/jobs?status={s}&limit=1").json()["items"], 120)
    return count / (time.perf_counter() - began)


def add_jobs(service, first, last):
    url = service.environment.get("SONOMAP_DATABASE_URL")
    database = Database(Settings(data_dir=service.folder / "data", database_url=url))
    for start in range(first, last, 50_000):
        with database.write() as transaction:
            transaction.connection().exec_driver_sql(
                f"WITH RECURSIVE n(i) AS (SELECT {start} UNION ALL SELECT i + 1 FROM n "
                f"WHERE i + 1 < {min(start + 50_000, last)}) "
                "INSERT INTO jobs (id, kind, analysis, status, priority, progress, options, "
                "attempt, crashes, subject, reference, batch, created_at, updated_at) "
                "SELECT 'j' || i, 'analysis', 'tendon', 'succeeded', 0, 1, '{}', 1, 0, "
                "'s' || (i / 10), 'r' || i, 'b' || (i / 100), '2020-01-01 00:00:00', "
                "'2020-01-01 00:00:00' FROM n"
            )
    database.engine.dispose()


def slowest_read(http):
    paths = ["/v1/jobs/j7", *(f"/v1/jobs?{query}" for query in LISTS)]
    return max(race(*(lambda path=path: http.get(path).raise_for_status() for path in paths)))


def megabytes(pid):
    return int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def figures(service, scans):
    http = service.http
    yield "upload to result, less the library, ms", overhead(http, scans)
    yield "the same with 500 event streams, ms", overhead_with_streams(service, scans)
    job = submit(http, *scans[0])
    yield "polls of a finished job, a second", asyncio.run(polls_a_second(service.port, job["id"]))
    yield "a batch of uploads, scans a second", batch_rate(http, scans)
    yield "a worker's memory, MB", max(megabytes(w["pid"]) for w in service.scan_workers())
    for first, last in ((0, 1000), (1000, MANY_JOBS)):
        add_jobs(service, first, last)
        yield f"slowest poll or list at {last:,} jobs, ms", slowest_read(http)


def main():
    use_one_core()
    scans = list(real_scans())
    for mode in sys.argv[1:] or MODES:
        with tempfile.TemporaryDirectory() as folder, Installation(mode, folder, 2) as service:
            print(f"{mode}, two workers, load average {os.getloadavg()[0]:.1f}")
            for name, figure in figures(service, scans):
                print(f"  {name:<44}{figure:8.1f}", flush=True)


if __name__ == "__main__":
    main()
