"""A job's files. Each is rendered when first asked for and then kept, so its bytes never change."""

import mimetypes
from dataclasses import dataclass

from sonomap.app.jobs.views import artifact_names
from sonomap.imaging.analysis import Finding
from sonomap.imaging.errors import InputError
from sonomap.imaging.pictures.label_map import decode_labels
from sonomap.imaging.pipeline import prepare, render
from sonomap.imaging.registry import get_analysis
from sonomap.imaging.results import Result
from sonomap.models import trends
from sonomap.models.database import find
from sonomap.models.errors import ConflictError, NotFoundError
from sonomap.models.storage import Content, Storage
from sonomap.models.tables import ArtifactRow, JobRow, LabelMapRow
from sonomap.worker.analyses import inputs


@dataclass(frozen=True)
class StoredArtifact:
    sha256: str
    media_type: str
    # Where it is at hand; otherwise it is in the file store.
    content: bytes | None = None


def fetch(storage: Storage, job_id: str, name: str, frame: int | None = None) -> StoredArtifact:
    with storage.database.read() as session:
        job = find(session, JobRow, job_id)
        _check_offered(job, name)
        frame = _frame(job, frame)
        row = session.get(ArtifactRow, (job_id, frame, name))
        labels = None if row else session.get(LabelMapRow, (job_id, frame))
    if job.kind == "analysis":
        media_type = get_analysis(job.analysis).artifacts[name].media_type
    else:
        media_type = mimetypes.guess_type(name)[0] or "application/octet-stream"
    if row:
        return StoredArtifact(row.sha256, media_type)
    if labels is None:
        raise InputError(
            "frame_invalid",
            f"The job did not analyse frame {frame}. Leave `frame` out, or see `result.scan`.",
        )
    if name == "labels.png":
        return StoredArtifact(Content.of(labels.png).sha256, media_type, labels.png)
    content = Content.of(render(_finding(storage, job, labels, name), name))
    try:
        with storage.write(content) as transaction:
            changed = find(transaction, JobRow, job_id).updated_at != job.updated_at
            rival = transaction.get(ArtifactRow, (job_id, frame, name))
            if changed or rival:
                raise _OvertakenError
            transaction.add(
                ArtifactRow(job_id=job_id, frame=frame, name=name, sha256=content.sha256)
            )
    except _OvertakenError:
        return fetch(storage, job_id, name, frame)
    return StoredArtifact(content.sha256, media_type)


class _OvertakenError(Exception):
    """Another request stored the artifact first, or the scan's details changed meanwhile."""


def _check_offered(job: JobRow, name: str) -> None:
    if job.status != "succeeded":
        raise ConflictError(
            "job_not_succeeded",
            f"The job's status is {job.status}. It has artifacts once it has succeeded.",
        )
    if name not in (names := artifact_names(job)):
        raise NotFoundError("artifact", f"This job has {', '.join(names) or 'none'}.")


def _frame(job: JobRow, asked: int | None) -> int:
    own = job.options.get("frame", 0)
    return asked if asked is not None else 0 if own == "all" else own


def _finding(storage: Storage, job: JobRow, labels: LabelMapRow, name: str) -> Finding:
    result = Result.model_validate_json(job.result or "")
    if result.frames:
        result = result.frames[labels.frame]
    with inputs(storage, job) as arguments:
        arguments["options"] = arguments["options"].model_copy(update={"frame": labels.frame})
        case = prepare(**arguments)
    with storage.database.read() as session:
        history = trends.history(session, job) if name == trends.WITH_HISTORY else []
    return Finding(case, result, decode_labels(labels.png), history)
