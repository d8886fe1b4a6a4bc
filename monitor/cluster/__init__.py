"""Replicas and shards on NATS JetStream. A daemon on SQLite imports none of this."""

from importlib.util import find_spec

from monitor.errors import UserError

if find_spec("nats") is None:
    raise UserError("store: NATS needs an extra: pip install 'stability-monitor[cluster]'")
