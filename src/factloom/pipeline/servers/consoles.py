"""MLflow's and Prefect's servers behind the project's guard. `factloom up` runs each as a process.

Usage, in the project's folder: `python -m factloom.pipeline.servers.consoles mlflow|prefect PORT`.
"""

import asyncio
import json
import os
import re
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from http import HTTPStatus
from typing import Any

from starlette.datastructures import Headers
from starlette.responses import HTMLResponse, JSONResponse, Response

from factloom import access
from factloom.errors import InputError
from factloom.project import Project

_PAUSES = [0.05 * 1.5**n for n in range(14)]  # 29 seconds in all
_HANDSHAKE_SECONDS = 30
_POLICY_VIOLATION = 1008  # a WebSocket's closing code
_TAKES_PARAMETERS = re.compile(r"/api/(deployments|flow_runs)/(?!.*set_state)")
# MLflow opens for GenAI, where it shows no runs or models, until the browser remembers otherwise.
_START_PAGE = """<script>
localStorage["mlflow.workflowType_v1"] = '"machine_learning"';
localStorage["mlflow.assistant.fab.autoOpenedOnFirstLoad_v1"] = "true";
location.replace("/#/experiments/%s/runs");
</script>"""

App = Callable[[Any, Any, Any], Awaitable[None]]  # ASGI


async def guarded(app: App, guard: access.Guard, scope: Any, receive: Any, send: Any) -> None:
    if scope["type"] == "lifespan":
        return await app(scope, receive, send)
    query = scope["query_string"].decode("latin-1")
    if (answer := guard.check(scope["path"], query, Headers(scope=scope))) is None:
        return await app(scope, receive, send)
    if scope["type"] == "http":
        return await Response(*answer)(scope, receive, send)
    if answer.status == HTTPStatus.UNAUTHORIZED and "prefect" in scope["subprotocols"]:
        return await _after_handshake(app, guard, scope, receive, send)
    return await send({"type": "websocket.close", "code": _POLICY_VIOLATION})


async def _after_handshake(
    app: App, guard: access.Guard, scope: Any, receive: Any, send: Any
) -> None:
    """Prefect's clients send the secret as a WebSocket's first message, and not in a header."""
    messages, token = [await receive()], None
    await send({"type": "websocket.accept", "subprotocol": "prefect"})
    with suppress(TimeoutError, ValueError, LookupError, TypeError):
        messages.append(await asyncio.wait_for(receive(), _HANDSHAKE_SECONDS))
        token = json.loads(messages[-1]["text"])["token"]
    if not guard.accepts(token):
        if messages[-1]["type"] != "websocket.disconnect":
            await send({"type": "websocket.close", "code": _POLICY_VIOLATION})
        return

    async def send_unless_accepting(message: Any) -> None:
        if message["type"] != "websocket.accept":
            await send(message)

    await app(scope, _replaying(messages, receive), send_unless_accepting)


def _replaying(messages: list[Any], receive: Any) -> Callable[[], Awaitable[Any]]:
    unread = iter(messages)

    async def replay() -> Any:
        return next(unread, None) or await receive()

    return replay


async def _for_prefect(app: App, scope: Any, receive: Any, send: Any) -> None:
    """Refuse a password among a flow's parameters, which Prefect would store and show."""
    if scope["type"] != "http":
        return await app(scope, receive, send)
    request = [await receive()]
    while request[-1].get("more_body"):
        request.append(await receive())
    if _TAKES_PARAMETERS.match(scope["path"]):
        body = b"".join(part.get("body", b"") for part in request).decode(errors="replace")
        if access.password_in(body):
            reason = (
                "Prefect would store this password. Take it out of the URL, and set PGPASSWORD."
            )
            refusal = JSONResponse({"detail": reason}, HTTPStatus.UNPROCESSABLE_ENTITY)
            return await refusal(scope, receive, send)
    return await _with_retries(app, request, scope, receive, send)


async def _with_retries(app: App, request: list[Any], scope: Any, receive: Any, send: Any) -> None:
    """Try a request again while SQLite is busy.

    A transaction that reads and then writes cannot wait for SQLite's lock, so Prefect answers 503
    and leaves the retry to the client. Its Python client does retry, but its pages drop the change.
    """

    async def is_answered(*, is_last: bool) -> bool:
        is_busy = False

        async def send_unless_busy(message: Any) -> None:
            nonlocal is_busy
            is_busy |= message.get("status") == HTTPStatus.SERVICE_UNAVAILABLE and not is_last
            if not is_busy:
                await send(message)

        try:
            await app(dict(scope), _replaying(request, receive), send_unless_busy)
        except Exception:
            if not is_busy:  # Starlette also raises the error that it has answered
                raise
        return not is_busy

    for pause in _PAUSES:
        if await is_answered(is_last=False):
            return
        await asyncio.sleep(pause)
    await is_answered(is_last=True)


def _prefect(project: Project) -> App:
    from prefect.server.api.server import create_app

    return partial(_for_prefect, create_app(final=True))


def _mlflow(project: Project) -> App:
    """MLflow keeps no history of an alias, so each move is recorded before it is answered."""
    from mlflow import MlflowClient
    from mlflow.server import constants

    from factloom.registry import connection, tracking
    from factloom.registry.versions import RegisteredModel, model_names

    uri = connection.embedded_uri(project)
    os.environ[constants.BACKEND_STORE_URI_ENV_VAR] = uri
    os.environ[constants.ARTIFACT_ROOT_ENV_VAR] = connection.artifact_root(project)
    from mlflow.server.fastapi_app import app  # which reads those

    client, turn = MlflowClient(uri, uri), asyncio.Lock()
    start_page = HTMLResponse(_START_PAGE % tracking.experiment_id(client))

    def follow_moves() -> None:
        for name in model_names(client):
            with suppress(InputError):  # a damaged file, which the next command will name
                RegisteredModel(client, name).aliases()

    async def following(scope: Any, receive: Any, send: Any) -> None:
        if scope.get("path") == "/start":
            return await start_page(scope, receive, send)
        if scope.get("method") != "POST" or not scope["path"].endswith("/registered-models/alias"):
            return await app(scope, receive, send)

        async def send_once_followed(message: Any) -> None:
            if message["type"] == "http.response.start":
                await asyncio.to_thread(follow_moves)
            await send(message)

        async with turn:
            await asyncio.to_thread(follow_moves)
            return await app(scope, receive, send_once_followed)

    return following


def main(server: str, port: int) -> None:
    import uvicorn

    project = Project.find()
    app = {"mlflow": _mlflow, "prefect": _prefect}[server](project)
    locked = partial(guarded, app, access.project_guard(project))
    # No access log, which would hold the link with the secret.
    uvicorn.run(locked, host=access.HOST, port=port, interface="asgi3", log_level="warning")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
