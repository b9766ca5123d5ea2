"""Routes for a load balancer and for Prometheus."""

from flask import Blueprint, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from sqlalchemy import select
from sqlalchemy.exc import DBAPIError

from tenet.service.context import current
from tenet.service.metrics import MetricsCollector

blueprint = Blueprint("monitoring", __name__)


@blueprint.get("/healthz")
def health() -> tuple[dict[str, str], int]:
    """Whether this process can store deliveries and enqueue them."""
    service = current()
    try:
        with service.store.read() as session:
            session.execute(select(1))
    except DBAPIError:
        return {"status": "the database does not answer"}, 503
    if not service.queues.answers():
        return {"status": "Redis does not answer"}, 503
    return {"status": "ok"}, 200


@blueprint.get("/metrics")
def metrics() -> Response:
    return Response(
        generate_latest(MetricsCollector(current())), content_type=CONTENT_TYPE_PLAIN_0_0_4
    )
