"""Prefect's server, which here tries a request again when SQLite is busy.

A transaction that reads and then writes cannot wait for SQLite's lock, so Prefect answers 503 and
leaves the retry to the client. Its Python client does retry, but its web pages drop the change.
"""

import asyncio
import sys
from collections.abc import Awaitable, Callable
from functools import partial
from http import HTTPStatus
from typing import Any

from factloom.pipeline.servers.addresses import HOST

_PAUSES = [0.05 * 1.5**n for n in range(14)]  # 29 seconds in all

App = Callable[[Any, Any, Any], Awaitable[None]]  # ASGI


async def _with_retries(app: App, scope: Any, receive: Any, send: Any) -> None:
    if scope["type"] != "http":
        return await app(scope, receive, send)
    request = [await receive()]
    while request[-1].get("more_body"):
        request.append(await receive())

    async def is_answered(*, is_last: bool) -> bool:
        unread, is_busy = iter(request), False

        async def replay() -> Any:
            return next(unread, None) or await receive()

        async def send_unless_busy(message: Any) -> None:
            nonlocal is_busy
            is_busy |= message.get("status") == HTTPStatus.SERVICE_UNAVAILABLE and not is_last
            if not is_busy:
                await send(message)

        try:
            await app(dict(scope), replay, send_unless_busy)
        except Exception:
            if not is_busy:  # Starlette also raises the error that it has answered
                raise
        return not is_busy

    for pause in _PAUSES:
        if await is_answered(is_last=False):
            return None
        await asyncio.sleep(pause)
    await is_answered(is_last=True)
    return None


def main(port: int) -> None:
    import uvicorn
    from prefect.server.api.server import create_app

    app = partial(_with_retries, create_app(final=True))
    uvicorn.run(app, host=HOST, port=port, interface="asgi3", log_level="warning")


if __name__ == "__main__":
    main(int(sys.argv[1]))
