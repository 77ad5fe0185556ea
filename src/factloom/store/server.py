"""The store as one read-only page on loopback. Not Datasette, which cannot open PostgreSQL."""

import logging
import socket
from datetime import date
from typing import Any
from urllib.parse import urlencode

from flask import Flask, abort, render_template, request
from sqlalchemy import Connection
from werkzeug.serving import make_server

from factloom.errors import InputError, RunError
from factloom.store import queries, search
from factloom.store.database import Store

PAGE = 25  # facts, and events

_HOST = "127.0.0.1"
_SENTENCES = 20
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; form-action 'self'"


def application(store: Store) -> Flask:
    app = Flask("factloom", static_folder=None)
    app.config["TRUSTED_HOSTS"] = [_HOST, "localhost"]  # or another site could point its name here
    app.jinja_options = {"trim_blocks": True, "lstrip_blocks": True}

    @app.get("/")
    def page() -> Any:
        given = {key: value.replace("\0", "").strip() for key, value in request.args.items()}
        try:
            score, number = float(given.get("score") or 0), int(given.get("page") or 1)
            since = given.get("since") and date.fromisoformat(given["since"]).isoformat()
        except ValueError:
            abort(400, "Give the score and the page as numbers, and the day as 2024-01-31.")
        if not (0 <= score <= 1 and 1 <= number <= 100_000):
            abort(400, "Give a score from 0 to 1, and a page from 1 to 100,000.")
        named = {key: given.get(key, "") for key in ("entity", "relation", "status")}
        wanted = queries.Filter(**named, since=since or "", score=score)
        try:
            with store.reading() as db:
                values = _look_up(db, given.get("q", ""), wanted, (number - 1) * PAGE)
        except RunError as error:
            abort(503, str(error))

        def link(**changes: Any) -> str:
            kept = {key: given.get(key) for key in ("q", *queries.Filter._fields)} | changes
            return f"/?{urlencode({key: value for key, value in kept.items() if value})}"

        html = render_template("store.html", given=given, page=number, link=link, **values)
        return html, {"Content-Security-Policy": _POLICY}

    return app


def _look_up(db: Connection, typed: str, wanted: queries.Filter, start: int) -> dict[str, Any]:
    matches = search.search(db, typed)
    entity = next((row for row in matches if row.id == wanted.entity), matches and matches[0])
    if wanted.entity and not typed:
        entity = queries.entity(db, wanted.entity)
    is_missing = bool(typed or wanted.entity) and not entity
    wanted = wanted._replace(entity=entity.id if entity else "")
    page = queries.Page(start, 0 if is_missing else PAGE + 1)
    facts = queries.fact_rows(db, wanted, page).all()
    events = queries.event_rows(db, wanted._replace(relation="", status=""), page).all()
    return {
        "matches": matches,
        "entity": entity,
        "is_missing": is_missing,
        "aliases": queries.entity_record(db, entity)["aliases"] if entity else [],
        "relations": list(queries.relations(db)),
        "facts": [queries.fact(db, row, _SENTENCES) for row in facts[:PAGE]],
        "events": [queries.event(db, row, _SENTENCES) for row in events[:PAGE]],
        "has_more": max(len(facts), len(events)) > PAGE,
    }


def serve(store: Store, port: int) -> None:
    """Until interrupted. Port 0 is any free one."""
    logging.getLogger("werkzeug").setLevel(logging.WARNING)
    try:
        listener = socket.create_server((_HOST, port))
    except OSError as error:
        raise InputError(
            f"cannot use port {port}: {error.strerror}. Give another --port."
        ) from None
    with listener:
        server = make_server(_HOST, port, application(store), threaded=True, fd=listener.fileno())
        print(f"http://{_HOST}:{listener.getsockname()[1]}/", flush=True)
        server.serve_forever()
