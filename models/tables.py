"""The tables. Change them only together with a migration; a test fails if the two differ."""

import uuid
from datetime import UTC, datetime
from typing import Any, ClassVar

from sqlalchemy import (
    JSON,
    BigInteger,
    DateTime,
    Dialect,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Text,
    TypeDecorator,
    UniqueConstraint,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from sonomap.imaging.details import Details
from sonomap.imaging.results import Diagnosis
from sonomap.models.vocabulary import DeliveryKind, DeliveryStatus, Kind, Lane, Role, Status

# SQLite numbers rows by itself only in a column declared INTEGER.
Serial = BigInteger().with_variant(Integer, "sqlite")
_WORDS = (str, DeliveryKind, DeliveryStatus, Diagnosis, Kind, Lane, Role, Status)


def new_id() -> str:
    return str(uuid.uuid4())


class Moment(TypeDecorator[datetime]):
    """A time in UTC, which SQLite would hand back without its zone."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "pk": "pk_%(table_name)s",
        }
    )
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        datetime: Moment,
        dict[str, Any]: JSON(none_as_null=True),
        list[str]: JSON(none_as_null=True),
        **dict.fromkeys(_WORDS, Text),
    }


class Listed(Base):
    """A row of a collection: `id` is its public name, and `seq` its place."""

    __abstract__ = True

    seq: Mapped[int] = mapped_column(Serial, primary_key=True, sort_order=-1)
    id: Mapped[str] = mapped_column(unique=True, default=new_id, sort_order=-1)
    created_at: Mapped[datetime] = mapped_column(sort_order=-1)


class Detailed(Listed):
    """A row with a scan's details."""

    __abstract__ = True

    subject: Mapped[str | None]
    site: Mapped[str | None]
    side: Mapped[str | None]
    # ISO 8601 as it was given: a scanner's clock often has no zone.
    acquired_at: Mapped[str | None]

    @property
    def details(self) -> Details:
        return Details.model_validate(self, from_attributes=True)

    def set_details(self, details: Details) -> None:
        for name, value in details.model_dump(mode="json").items():
            setattr(self, name, value or None)


class InstallationRow(Base):
    """One row. It names this database's part of the file store."""

    __tablename__ = "installation"

    id: Mapped[str] = mapped_column(primary_key=True)


class FileRow(Base):
    """Every foreign key to this table counts as a use of the file, and needs an index."""

    __tablename__ = "files"

    sha256: Mapped[str] = mapped_column(primary_key=True)
    size: Mapped[int] = mapped_column(BigInteger)
    # A user of the file has gone, so it is removed unless another remains.
    released: Mapped[bool] = mapped_column(default=False, index=True)


class KeyRow(Listed):
    __tablename__ = "keys"

    name: Mapped[str]
    role: Mapped[Role]
    sha256: Mapped[str] = mapped_column(unique=True)
    revoked_at: Mapped[datetime | None]


class SessionRow(Base):
    """A browser's sign-in. Only the hash of its cookie is stored."""

    __tablename__ = "sessions"

    sha256: Mapped[str] = mapped_column(primary_key=True)
    caller_id: Mapped[str]
    name: Mapped[str]
    role: Mapped[Role]
    # The hash of the key that opened it, with which it ends; None after a sign-on token.
    key_sha256: Mapped[str | None]
    expires_at: Mapped[datetime] = mapped_column(index=True)


class AuditRow(Base):
    """One request that read or changed something. It holds ids, and no patient's details."""

    __tablename__ = "audit"
    __table_args__ = tuple(Index(None, name, "seq") for name in ("caller", "target", "action"))

    seq: Mapped[int] = mapped_column(Serial, primary_key=True)
    at: Mapped[datetime]
    caller: Mapped[str]
    caller_id: Mapped[str]
    action: Mapped[str]
    method: Mapped[str]
    route: Mapped[str]
    target: Mapped[str | None]
    artifact: Mapped[str | None]
    status: Mapped[int]
    address: Mapped[str | None]
    # How many such requests came within a second or so.
    count: Mapped[int]


class ModelRow(Listed):
    """Its id is the hash of its file."""

    __tablename__ = "models"
    __table_args__ = (UniqueConstraint("analysis", "name", "version"),)

    sha256: Mapped[str] = mapped_column(ForeignKey("files.sha256"), index=True)
    analysis: Mapped[str]
    name: Mapped[str]
    version: Mapped[int] = mapped_column(BigInteger)
    trained_on: Mapped[str]
    bundled: Mapped[bool]
    chosen: Mapped[bool] = mapped_column(default=False)
    retired: Mapped[bool] = mapped_column(default=False)


class DatasetRow(Listed):
    __tablename__ = "datasets"

    name: Mapped[str]
    # Until its last scan is stored, so that nobody trains on half of it.
    uploading: Mapped[bool]


class ScanRow(Detailed):
    __tablename__ = "scans"
    __table_args__ = tuple(
        Index(None, name, "seq") for name in ("subject", "dataset_id", "waiting")
    )

    sha256: Mapped[str] = mapped_column(ForeignKey("files.sha256"), index=True)
    mask_sha256: Mapped[str | None] = mapped_column(ForeignKey("files.sha256"), index=True)
    name: Mapped[str | None]
    rows: Mapped[int]
    columns: Mapped[int]
    frames: Mapped[int]
    # How to read it and its mask: the given fields of Options, without analysis and params.
    options: Mapped[dict[str, Any]]
    diagnosis: Mapped[Diagnosis | None]
    dataset_id: Mapped[str | None] = mapped_column(ForeignKey("datasets.id"))
    waiting: Mapped[str | None]
    # False for a scan that came with a job, and so goes with its last job.
    kept: Mapped[bool]
    changed_at: Mapped[datetime | None]
    dicom: Mapped[bool] = mapped_column(default=False)
    # Of a scan that came by C-STORE or STOW-RS: its SOP Instance UID, and the Route its rule gave.
    sop_uid: Mapped[str | None] = mapped_column(index=True)
    route: Mapped[dict[str, Any] | None]


class HeldMaskRow(Base):
    """A DICOM Segmentation, until the image that it outlines has come."""

    __tablename__ = "held_masks"

    # The image's.
    sop_uid: Mapped[str] = mapped_column(primary_key=True)
    # The same for every copy of the segmentation, whatever was edited in its header.
    identity: Mapped[str] = mapped_column(primary_key=True)
    sha256: Mapped[str] = mapped_column(ForeignKey("files.sha256"), index=True)
    frame: Mapped[int]
    subject: Mapped[str | None] = mapped_column(index=True)
    created_at: Mapped[datetime]


class JobRow(Detailed):
    """It repeats its scan's details, so that a poll or a list reads one table."""

    __tablename__ = "jobs"
    __table_args__ = (
        Index(None, "status", "priority", "seq"),
        *(
            Index(None, name, "seq")
            for name in ("status", "kind", "analysis", "subject", "reference", "batch", "scan_id")
        ),
    )

    kind: Mapped[Kind]
    analysis: Mapped[str]
    status: Mapped[Status]
    priority: Mapped[int]
    progress: Mapped[float] = mapped_column(default=0.0)
    scan_id: Mapped[str | None] = mapped_column(ForeignKey("scans.id"))
    mask_sha256: Mapped[str | None] = mapped_column(ForeignKey("files.sha256"), index=True)
    # The dataset of a study.
    dataset_id: Mapped[str | None] = mapped_column(ForeignKey("datasets.id"), index=True)
    # The model used or, for training, made.
    model_id: Mapped[str | None] = mapped_column(ForeignKey("models.id"))
    # Options for an analysis; Training for training.
    options: Mapped[dict[str, Any]]
    reference: Mapped[str | None]
    batch: Mapped[str | None]
    # Whether its scan is DICOM, and where its results are then sent.
    dicom: Mapped[bool] = mapped_column(default=False)
    destinations: Mapped[list[str] | None]
    idempotency_key: Mapped[str | None] = mapped_column(unique=True)
    fingerprint: Mapped[str | None]
    # Rises with every claim, and fences out whoever held the job before.
    attempt: Mapped[int] = mapped_column(default=0)
    crashes: Mapped[int] = mapped_column(default=0)
    worker_id: Mapped[str | None]
    lease_until: Mapped[datetime | None]
    updated_at: Mapped[datetime] = mapped_column(index=True)
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]
    error: Mapped[dict[str, Any] | None]
    report: Mapped[dict[str, Any] | None]
    # A Result as JSON, last because it is long.
    result: Mapped[str | None] = mapped_column(sort_order=1)


class LabelMapRow(Base):
    __tablename__ = "label_maps"

    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True)
    frame: Mapped[int] = mapped_column(primary_key=True)
    png: Mapped[bytes]


class ArtifactRow(Base):
    __tablename__ = "artifacts"

    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True)
    frame: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    sha256: Mapped[str] = mapped_column(ForeignKey("files.sha256"), index=True)


class EventRow(Base):
    """A change of a job. Writers take turns, so ids rise in the order of commits."""

    __tablename__ = "events"
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: Mapped[int] = mapped_column(Serial, primary_key=True)
    at: Mapped[datetime] = mapped_column(index=True)
    job_id: Mapped[str]
    status: Mapped[str]
    progress: Mapped[float]


class WebhookRow(Listed):
    __tablename__ = "webhooks"

    url: Mapped[str]
    # What viewers see of the address, whose path may hold a token.
    host: Mapped[str]
    events: Mapped[list[str]]
    secret: Mapped[str]


class DeliveryRow(Listed):
    """A job's results for one DICOM destination, or news of its end for one webhook."""

    __tablename__ = "deliveries"
    __table_args__ = (
        Index(None, "status", "kind", "receiver", "next_attempt_at"),
        *(Index(None, name, "seq") for name in ("status", "kind", "job_id")),
    )

    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"))
    kind: Mapped[DeliveryKind]
    # A destination's name or a webhook's id, and how it is shown.
    receiver: Mapped[str]
    destination: Mapped[str]
    event: Mapped[str]
    status: Mapped[DeliveryStatus]
    attempts: Mapped[int]
    last_error: Mapped[str | None]
    # When it was last asked for, from which the back-off counts.
    due_since: Mapped[datetime]
    next_attempt_at: Mapped[datetime | None]
    lease_until: Mapped[datetime | None]
    updated_at: Mapped[datetime]


class WorkerRow(Base):
    """A warm worker process."""

    __tablename__ = "workers"

    id: Mapped[str] = mapped_column(primary_key=True)
    host: Mapped[str]
    pid: Mapped[int]
    lane: Mapped[Lane]
    started_at: Mapped[datetime]
    seen_at: Mapped[datetime]
