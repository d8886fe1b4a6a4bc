"""The service that a team would write today: FastAPI, pydantic and prometheus-client, in memory.

It neither de-duplicates nor waits for a disk. It runs on the same server as the daemon.
"""

import gzip
import json
import sys
from datetime import datetime

import uvicorn
from fastapi import FastAPI, Request, Response
from prometheus_client import Counter, Histogram, make_asgi_app
from pydantic import AliasChoices, BaseModel, Field, ValidationError

LABELS = ["config", "stratum"]
QUALITY = Histogram("quality", "Judge scores.", LABELS, buckets=[1, 2, 3, 4, 5])
LATENCY = Histogram("latency_seconds", "Router latency.", LABELS)
ROUTED = Counter("routed", "Routing outcomes.", [*LABELS, "correct"])

app = FastAPI()
app.mount("/metrics", make_asgi_app())


class Event(BaseModel):
    ticket_id: str = Field(validation_alias=AliasChoices("ticket_id", "task_id"))
    config: str = Field(validation_alias=AliasChoices("config", "model_version"))
    stratum: str = Field("none", validation_alias=AliasChoices("stratum", "task_type"))
    timestamp: datetime | None = None
    quality: float | None = Field(
        None, ge=1, le=5, validation_alias=AliasChoices("quality", "score")
    )
    routed_to: str | None = None
    expected_queue: str | None = None
    latency_ms: float | None = Field(None, ge=0)


def record(event):
    if event.quality is not None:
        QUALITY.labels(event.config, event.stratum).observe(event.quality)
    if event.latency_ms is not None:
        LATENCY.labels(event.config, event.stratum).observe(event.latency_ms / 1000)
    if event.routed_to is not None and event.expected_queue is not None:
        ROUTED.labels(event.config, event.stratum, event.routed_to == event.expected_queue).inc()


@app.post("/v1/events")
async def ingest(request: Request, response: Response):
    body = await request.body()
    if request.headers.get("content-encoding") == "gzip":
        body = gzip.decompress(body)
    if request.headers.get("content-type") == "application/x-ndjson":
        events = [json.loads(line) for line in body.splitlines()]
    else:
        events = json.loads(body)
    events = events if isinstance(events, list) else [events]
    rejected = []
    for index, event in enumerate(events):
        try:
            record(Event.model_validate(event))
        except ValidationError as error:
            rejected.append({"index": index, "message": error.errors()[0]["msg"]})
    response.status_code = 422 if rejected else 200
    return {"accepted": len(events) - len(rejected), "rejected": rejected}


@app.get("/v1/stats")
async def stats():
    samples = [sample for metric in QUALITY.collect() for sample in metric.samples]
    tickets = sum(sample.value for sample in samples if sample.name == "quality_count")
    total = sum(sample.value for sample in samples if sample.name == "quality_sum")
    return {"series": [{"tickets": tickets, "mean": total / tickets}] if tickets else []}


@app.get("/-/ready")
async def ready():
    return "ready"


if __name__ == "__main__":
    uvicorn.run(app, port=int(sys.argv[1]), access_log=False, log_level="warning")
