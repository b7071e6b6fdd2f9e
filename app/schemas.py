"""What the API sends and takes as JSON. The server and the client share these, so keep it light."""

from datetime import datetime
from typing import Annotated, Any, Generic, Literal, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, Field, HttpUrl, StringConstraints

from sonomap.imaging.details import Text
from sonomap.imaging.results import Diagnosis, ModelInfo, Result, Verdict
from sonomap.models.vocabulary import (
    ENDED,
    DeliveryKind,
    DeliveryStatus,
    Kind,
    Lane,
    Role,
    Status,
    WebhookEvent,
)

Item = TypeVar("Item")
Name = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=200, pattern=r"^[^\x00]*$"),
]
ModelReference = Annotated[
    str | None, Field(max_length=300, description="A model's id, NAME or NAME:VERSION.")
]


class Reply(BaseModel):
    model_config = ConfigDict(from_attributes=True)


class Order(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Page(Reply, Generic[Item]):
    items: list[Item]
    next_cursor: str | None = Field(default=None, description="Pass as `cursor` for the next page.")


class Fault(Reply):
    code: str = Field(examples=["mask_empty"])
    detail: str = Field(examples=["The mask marks no pixel. Outline the tendon."])


class Problem(Fault):
    """RFC 9457."""

    type: str = "about:blank"
    title: str = Field(examples=["Unprocessable Content"])
    status: int = Field(examples=[422])


class StudyReport(Reply):
    figures: dict[str, Any]
    text: str


class Job(Reply):
    id: str
    kind: Kind
    analysis: str = Field(examples=["tendon"])
    status: Status
    progress: float = Field(description="From 0 to 1.")
    scan_id: str | None
    dataset_id: str | None = Field(description="Of a training or evaluation job.")
    model_id: str | None = Field(description="The model used or, by a training job, made.")
    subject: str | None
    site: str | None
    side: str | None
    acquired_at: datetime | None
    reference: str | None
    batch: str | None
    created_at: datetime
    updated_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    result: Result | None
    report: StudyReport | None = Field(description="Of a training or evaluation job.")
    error: Fault | None
    artifacts: dict[str, str] = Field(
        description="The address of each, once the job has succeeded.",
        examples=[{"overlay.png": "/v1/jobs/ID/artifacts/overlay.png"}],
    )

    @property
    def ended(self) -> bool:
        return self.status in ENDED


class JobEvent(Reply):
    """A job as it was at one change. Once the job is deleted, only the first four are set."""

    id: str
    status: Status | Literal["deleted"]
    progress: float
    updated_at: datetime
    kind: Kind | None
    analysis: str | None
    scan_id: str | None
    subject: str | None
    reference: str | None
    batch: str | None


class StoredScan(Reply):
    id: str
    name: str | None = Field(description="The name of its file.")
    sha256: str
    mask_sha256: str | None
    rows: int
    columns: int
    frames: int
    options: dict[str, Any] = Field(description="How it is read, unless a job says otherwise.")
    subject: str | None
    site: str | None
    side: str | None
    acquired_at: datetime | None
    diagnosis: Diagnosis | None
    dataset_id: str | None
    waiting: Literal["mask"] | None
    created_at: datetime


class Rejection(Fault):
    file: str


class Dataset(Reply):
    id: str
    name: str
    scans: int
    labelled: int = Field(description="Scans with a mask or lines.")
    diagnosed: int
    subjects: int
    created_at: datetime
    rejected: list[Rejection] = Field(
        default=[], description="In the reply to an upload: the files that could not be kept."
    )


class StoredModel(Reply):
    id: str
    sha256: str
    analysis: str
    name: str
    version: int
    trained_on: str
    bundled: bool
    default: bool = False
    created_at: datetime


class TrainingOrder(Order):
    dataset_id: Name
    analysis: str = Field(examples=["tendon"])
    name: Name = "custom"
    params: dict[str, Any] = {}
    search: bool = False
    grid: dict[str, Any] | None = Field(default=None, description="What `search` tries.")
    trained_on: str | None = Field(default=None, max_length=2000, description="Data and credit.")


class EvaluationOrder(Order):
    analysis: str | None = Field(default=None, examples=["tendon"])
    model: ModelReference = None


class BatchOrder(EvaluationOrder):
    params: dict[str, Any] = {}
    batch: Text | None = Field(default=None, description="Its name; by default a new one.")


class Batch(Reply):
    batch: str = Field(description="List its jobs with /v1/jobs?batch=.")
    jobs: int


class Subject(Reply):
    subject: str
    scans: int
    last_received_at: datetime


class Visit(Reply):
    job_id: str
    scan_id: str
    at: datetime = Field(description="When it was acquired or, if `dated` is false, received.")
    dated: bool
    proportions: dict[str, float]
    measurements: dict[str, float]
    verdict: Verdict | None


class Trend(Reply):
    """Results that can be compared: one site and side, under one model and one set of settings."""

    site: str | None
    side: str | None
    analysis: str
    model: ModelInfo | None
    params: dict[str, Any]
    visits: list[Visit] = Field(description="Oldest first.")


class FollowUp(Subject):
    trends: list[Trend]


class KeyOrder(Order):
    name: str = Field(pattern=r"^\w[\w.@ -]*$", max_length=100, examples=["reading-room"])
    role: Role


class Key(Reply):
    id: str
    name: str
    role: Role
    created_at: datetime


class NewKey(Key):
    key: str = Field(description="Shown only now.")


class WebhookOrder(Order):
    url: HttpUrl = Field(examples=["https://ris.example/sonomap"])
    events: list[WebhookEvent] = Field(default=list(get_args(WebhookEvent)), min_length=1)


class Webhook(Reply):
    id: str
    url: str
    events: list[WebhookEvent]
    created_at: datetime


class NewWebhook(Webhook):
    secret: str = Field(description="For a Standard Webhooks library. Shown only now.")


class Delivery(Reply):
    id: str
    job_id: str
    kind: DeliveryKind
    destination: str = Field(description="A DICOM destination's name, or a webhook's host.")
    status: DeliveryStatus = Field(description="`pending` for as long as it is being retried.")
    attempts: int
    last_error: str | None
    next_attempt_at: datetime | None
    created_at: datetime
    updated_at: datetime


class Worker(Reply):
    id: str
    host: str
    pid: int
    lane: Lane
    job_id: str | None = None
    started_at: datetime
    seen_at: datetime


class Queue(Reply):
    queued: int
    running: int
    oldest_seconds: float = Field(description="How long the oldest queued job has waited.")


class Workers(Page[Worker]):
    queue: Queue


class Readiness(Reply):
    ready: bool
    checks: dict[str, str] = Field(examples=[{"database": "ok", "workers": "warming up"}])
