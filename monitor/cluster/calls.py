"""Questions from one node to another, over NATS. An answer may be of any size."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from typing import Any, NoReturn, TypeVar
from uuid import uuid4

import msgspec
import structlog
import zstandard
from nats.aio.msg import Msg

from monitor.cluster.link import Link
from monitor.store.database import StoreUnavailable

log = structlog.get_logger()
Q = TypeVar("Q", bound=msgspec.Struct)

_COUNT_BYTES = 4


class NoAnswer(Exception):
    """This node cannot answer now. Another may."""


@dataclass
class _Call:
    done: asyncio.Future[bytes]
    parts: list[bytes] = field(default_factory=list)


class Calls:
    """Each part of an answer starts with the number of parts in all; none means no answer.

    Whoever may publish on these subjects is trusted, as they could read the stream as well.
    """

    def __init__(self, link: Link) -> None:
        self.node = uuid4().hex[:12]
        self._link = link
        self._answerers: dict[str, tuple[Any, Callable[[Any], Awaitable[object]]]] = {}
        self._open: dict[str, _Call] = {}
        self._numbers = count()
        self._questions: asyncio.Queue[Msg] = asyncio.Queue()

    def answer(self, kind: type[Q], answerer: Callable[[Q], Awaitable[object]]) -> None:
        """`answerer` may raise NoAnswer."""
        self._answerers[kind.__name__] = (kind, answerer)

    async def listen(self) -> None:
        await self._link.subscribe(f"{self._link.name}.ask.{self.node}.*", self._questions.put)
        await self._link.subscribe(f"{self._link.name}.answer.{self.node}.*", self._on_part)

    async def ask(self, node: str, question: msgspec.Struct, kind: Any) -> Any:
        """Waits without limit. Raises NoAnswer."""
        inbox = f"{self._link.name}.answer.{self.node}.{next(self._numbers)}"
        call = self._open[inbox] = _Call(asyncio.get_running_loop().create_future())
        try:
            subject = f"{self._link.name}.ask.{node}.{type(question).__name__}"
            await self._link.send(subject, msgspec.json.encode(question), inbox)
            return msgspec.json.decode(zstandard.decompress(await call.done), type=kind)
        except (StoreUnavailable, zstandard.ZstdError, msgspec.DecodeError) as error:
            raise NoAnswer from error
        finally:
            del self._open[inbox]

    async def run(self) -> NoReturn:
        async with asyncio.TaskGroup() as tasks:
            while True:
                tasks.create_task(self._reply(await self._questions.get()))

    async def _on_part(self, part: Msg) -> None:
        call = self._open.get(part.subject)
        if call and not call.done.done():
            # The server's own reply, that no such node is connected, is empty too.
            call.parts.append(part.data[_COUNT_BYTES:])
            if len(call.parts) >= int.from_bytes(part.data[:_COUNT_BYTES]):
                call.done.set_result(b"".join(call.parts))

    async def _reply(self, question: Msg) -> None:
        packed = await self._packed_answer(question)
        with suppress(StoreUnavailable):
            size = self._link.payload_limit
            parts = [packed[start : start + size] for start in range(0, len(packed), size)]
            for part in parts or [b""]:
                await self._link.send(question.reply, len(parts).to_bytes(_COUNT_BYTES) + part)

    async def _packed_answer(self, question: Msg) -> bytes:
        if (name := question.subject.rpartition(".")[2]) not in self._answerers:
            return b""
        kind, answerer = self._answerers[name]
        try:
            answer = await answerer(msgspec.json.decode(question.data, type=kind))
            return zstandard.compress(msgspec.json.encode(answer), 1)
        except (NoAnswer, StoreUnavailable):
            return b""
        except Exception:
            # As over HTTP, one question that goes wrong must not end the daemon.
            log.exception("question_failed", question=name)
            return b""
