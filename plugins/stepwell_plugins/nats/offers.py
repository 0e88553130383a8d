"""The JetStream work queue in which hosts' offers wait for the workers of a pool."""

from nats.js import JetStreamContext, api
from nats.js.errors import NotFoundError

STREAM = "STEPWELL"
LEASE_SECONDS = 6  # after which the server hands a silent worker's offer to another
_MOST_DELIVERIES = 5
_OLDEST_SECONDS = 7 * 86400  # for the offers of a host that never comes back


def subject(pool: str, state: str) -> str:
    return f"stepwell.offers.{pool}.{state}"


async def ensure_stream(jetstream: JetStreamContext) -> None:
    """One that is there is left as its operator has set it."""
    try:
        await jetstream.stream_info(STREAM)
    except NotFoundError:
        await jetstream.add_stream(
            name=STREAM,
            subjects=[subject("*", "*")],
            retention=api.RetentionPolicy.WORK_QUEUE,
            max_age=_OLDEST_SECONDS,
            max_msg_size=4096,
            duplicate_window=1,
        )


async def subscribe(jetstream: JetStreamContext, pool: str) -> JetStreamContext.PullSubscription:
    await ensure_stream(jetstream)
    config = api.ConsumerConfig(ack_wait=LEASE_SECONDS, max_deliver=_MOST_DELIVERIES, max_ack_pending=100_000)
    return await jetstream.pull_subscribe(subject(pool, "*"), pool, STREAM, config)
