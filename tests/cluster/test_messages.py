import random

import pytest

from monitor.cluster.messages import Message, drafts
from monitor.cluster.partitions import Partitions, mask_of
from monitor.errors import UserError
from monitor.events.objects import validate_objects
from monitor.settings.schema import Settings
from monitor.store.database import StoreUnavailable
from tests.support.core import NOON, event

PARTITIONS = Partitions(8)
DRAW = random.Random(1)
EVENTS = [event(f"t{n}", config=f"c{DRAW.randrange(30)}", quality=4) for n in range(3000)]
BATCH = validate_objects(EVENTS, Settings().policy(), NOON)[0].batch


@pytest.mark.parametrize("written_for", [[0xFF], [0x0F, 0xF0], [0x03, 0x1C, 0xE0]])
@pytest.mark.parametrize("read_by", [0xFF, 0x0F, mask_of([1, 6])])
def test_any_shard_reads_its_events_in_order_whatever_shards_they_were_written_for(
    written_for, read_by
):
    read = {}
    messages = list(drafts(BATCH, PARTITIONS, written_for, 2000))
    assert len(messages) > 1
    for draft in messages:
        assert len(draft.payload) <= 2000
        record, rows, _ = Message(1, "", draft.partitions, draft.payload).select(
            PARTITIONS, read_by
        )
        assert record.ticket_id == [f"t{row}" for row in draft.rows[rows]]
        for ticket, config in zip(record.ticket_id, record.texts["config"].to_list(), strict=True):
            read.setdefault(config, []).append(ticket)
    assert read == {
        config: [e["ticket_id"] for e in EVENTS if e["config"] == config]
        for config in {e["config"] for e in EVENTS}
        if PARTITIONS.of(config) & read_by
    }


def test_a_damaged_message_is_named():
    (draft,) = drafts(BATCH, PARTITIONS, [0xFF], 10**6)
    damaged = Message(7, "", draft.partitions, draft.payload[:-9] + bytes(9))
    with pytest.raises(UserError, match="message 7 of the stream is damaged"):
        damaged.select(PARTITIONS, 0xFF)


def test_an_event_that_fits_no_message_is_refused():
    with pytest.raises(StoreUnavailable, match="max_payload"):
        list(drafts(BATCH, PARTITIONS, [0xFF], 50))
