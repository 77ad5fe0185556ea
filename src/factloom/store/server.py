"""The store's page, served on loopback. Not Datasette, which cannot open PostgreSQL."""

import logging
import re
import socket
from contextlib import suppress
from datetime import date
from functools import cache, partial, wraps
from typing import Any, NoReturn
from urllib.parse import urlencode, urlsplit

from flask import (
    Blueprint,
    Flask,
    abort,
    current_app,
    g,
    redirect,
    render_template,
    request,
    url_for,
)
from jinja2 import StrictUndefined
from sqlalchemy import Connection
from werkzeug.exceptions import BadRequest, HTTPException
from werkzeug.routing import IntegerConverter
from werkzeug.serving import make_server

from factloom import access
from factloom.errors import InputError, RunError
from factloom.store import browsing, corrections, profiles, queries, search
from factloom.store.database import Store
from factloom.store.facts import STATUSES
from factloom.store.queries import Filter, Page
from factloom.text.names import kind_of

PAGE = 25  # items of a list

_LAST_PAGE = 100_000
_GLANCE = 8  # items of a list that is one part of a page
_UNDER_HEADING = 5  # facts of a profile
_ON_TIMELINE = 16  # changes and events of an entity's first page
_NEIGHBOURS = 8  # as many as the graph has places for
_MARKS = {"right": True, "wrong": False, "none": None}
_HEADERS = {
    "Cache-Control": "no-store",  # or Back could show an older mark
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; "
    "img-src 'self'; connect-src 'self'; form-action 'self'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",  # a source does not learn what the reader looked up
    "X-Content-Type-Options": "nosniff",
}

pages = Blueprint("pages", __name__)


def application(store: Store, guard: access.Guard, allow_marks: bool = False) -> Flask:
    """A reader needs the guard's secret. Without `allow_marks`, nothing changes the store."""
    app = Flask("factloom", static_folder="templates/store/static")
    app.config.update(STORE=store, GUARD=guard, ALLOW_MARKS=allow_marks)
    app.jinja_options = {"trim_blocks": True, "lstrip_blocks": True, "undefined": StrictUndefined}
    app.jinja_env.globals.update(
        may_mark=allow_marks,
        store_name=store.path.name if store.path else store.name.rpartition("/")[2],
        statuses=STATUSES,
        entries=browsing.entries,
        headline=browsing.headline,
        kind_of=kind_of,
        relation_from=browsing.relation_from,
        spaced=partial(re.compile(r"\n\s*\n").sub, "\n\n"),
        site_of=_site_of,
        with_arguments=_with_arguments,
    )
    app.url_map.converters["id"] = partial(IntegerConverter, max=2**31 - 1)  # type: ignore[assignment]
    app.register_blueprint(pages)
    return app


def serve(store: Store, port: int, allow_marks: bool = False) -> None:
    """Until interrupted. Port 0 is any free one."""
    logging.getLogger("werkzeug").setLevel(logging.WARNING)
    guard = access.Guard(access.new_secret(), "Open the link that `factloom store serve` printed.")
    try:
        listener = socket.create_server((access.HOST, port))
    except OSError as error:
        raise InputError(
            f"cannot use port {port}: {error.strerror}. Give another --port."
        ) from None
    with listener:
        app = application(store, guard, allow_marks)
        server = make_server(access.HOST, port, app, threaded=True, fd=listener.fileno())
        print(guard.link(access.local(listener.getsockname()[1])), flush=True)
        server.serve_forever()


@pages.before_app_request
def _admit() -> access.Answer | None:
    headers = {name.lower(): value for name, value in request.headers}
    guard: access.Guard = current_app.config["GUARD"]
    return guard.check(request.path, request.query_string.decode(errors="replace"), headers)


@pages.after_app_request
def _add_headers(response: Any) -> Any:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
    return response


@pages.app_errorhandler(HTTPException)
@pages.app_errorhandler(InputError)
@pages.app_errorhandler(RunError)
def _explain(error: Exception) -> tuple[str, int]:
    if isinstance(error, HTTPException):
        message, status = error.description, error.code or 500
    else:
        message, status = str(error), 409 if isinstance(error, InputError) else 503
    return render_template("store/error.html", message=message, status=status), status


def _reading(view: Any) -> Any:
    """Give a view one state of the store, for as long as its template is rendered."""

    @wraps(view)
    def read(**arguments: Any) -> Any:
        with current_app.config["STORE"].reading() as db:
            g.article = cache(partial(browsing.article, db))
            return view(db, **arguments)

    return read


@pages.get("/")
@_reading
def home(db: Connection) -> str:
    """The entity of an id or of a typed name, or else what is new."""
    typed = _given("q").strip()
    matches = search.search(db, typed)
    if entity := _entity(db) or next(iter(matches), None):
        return _overview(db, entity, [row for row in matches if row.id != entity.id])
    if typed:
        return render_template(
            "store/missing.html", typed=typed, near=search.near_misses(db, typed)
        )
    glance = Page(0, _GLANCE)
    return render_template(
        "store/news.html",
        changes=browsing.change_records(db, Filter(), glance),
        events=browsing.leading_events(db, _GLANCE),
        facts=browsing.new_facts(db, _GLANCE),
        stories=browsing.running_stories(db, _GLANCE),
        named=browsing.named_in(db, 2 * _GLANCE),
        articles=browsing.articles(db, Filter(), glance),
    )


def _overview(db: Connection, entity: Any, others: list[Any]) -> str:
    profile = profiles.profile(db, entity.id, _UNDER_HEADING + 1, sentences=1)
    neighbours = browsing.neighbours(entity.id, profile, _NEIGHBOURS)
    return render_template(
        "store/entity.html",
        entity=queries.entity_record(db, entity),
        others=others,
        profile=profile,
        under_heading=_UNDER_HEADING,
        timeline=browsing.timeline_records(db, Filter(entity.id), Page(0, _ON_TIMELINE)),
        articles=browsing.latest_articles(db, entity, _GLANCE),
        neighbours=neighbours,
        links=browsing.links_among(db, [each.id for each in neighbours]),
    )


@pages.get("/<any(changes, timeline, facts, events, articles, marks):what>")
@_reading
def listing(db: Connection, what: str) -> str:
    """One of the lists, of the whole store or of one entity."""
    entity, page = _entity(db), _page()
    wanted = _filter()._replace(entity=entity.id if entity else "")
    if what == "articles":
        found = browsing.articles(db, wanted, page, words=_given("words"))
    elif what == "marks":
        found = browsing.marked_facts(db, page)
    else:
        found = getattr(browsing, what)(db, wanted, page)
    return render_template(
        "store/list.html",
        what=what,
        found=found,
        entity=entity and queries.entity_record(db, entity),
        wanted=wanted,
        relations=sorted({*queries.relations(db), wanted.relation} - {""}),
    )


@pages.get("/fact/<id:number>")
@_reading
def fact(db: Connection, number: int) -> str:
    record, evidence = browsing.fact(db, number, _page()) or _missing(f"fact {number}")
    return render_template("store/fact.html", fact=record, evidence=evidence)


@pages.post("/fact/<id:number>")
def mark(number: int) -> Any:
    if not current_app.config["ALLOW_MARKS"]:
        abort(403, "To mark facts, start `factloom store serve` with --allow-marks.")
    if (given := request.form.get("mark")) not in _MARKS:
        abort(400, f"A mark is one of {', '.join(_MARKS)}.")
    corrections.answer_fact(current_app.config["STORE"], number, _MARKS[given])
    return redirect(url_for("pages.fact", number=number), 303)


@pages.get("/event/<id:number>")
@_reading
def event(db: Connection, number: int) -> str:
    row, sentences = browsing.event(db, number, _page()) or _missing(f"event {number}")
    return render_template(
        "store/event.html",
        event=row,
        sentences=sentences,
        named=browsing.participants(db, number, PAGE),
        story=browsing.story(db, row.story),
    )


@pages.get("/story/<id:number>")
@_reading
def story(db: Connection, number: int) -> str:
    return render_template(
        "store/story.html",
        story=browsing.story(db, number) or _missing(f"story {number}"),
        articles=browsing.articles(db, Filter(), _page("articles"), story=number),
        events=browsing.events(db, Filter(), _page(), story=number),
        named=browsing.named_in(db, 2 * _GLANCE, story=number),
    )


@pages.get("/article")
@_reading
def article(db: Connection) -> str:
    """An article's text, with the passage from `start` to `end` marked."""
    row = browsing.article(db, _given("id"), with_text=True) or _missing(
        f"article “{_given('id')}”"
    )
    start, end = (_number(name, 0, 0, 2**31) for name in ("start", "end"))
    return render_template(
        "store/article.html",
        article=row,
        passage=(start, max(start, end)),
        facts=browsing.article_facts(db, row, _page()),
        events=browsing.article_events(db, row, PAGE),
        named=browsing.named_in(db, 2 * PAGE, article=row.id),
        story=browsing.story(db, row.story),
    )


def _missing(what: str) -> NoReturn:
    abort(404, f"The store has no {what}. It may have been merged or removed.")


def _given(name: str) -> str:
    return request.args.get(name, "").replace("\0", "")  # which PostgreSQL cannot take


def _number(name: str, default: Any, least: Any, most: Any) -> Any:
    """A number from the address, of the same type as its default."""
    with suppress(ValueError):
        if least <= (number := type(default)(_given(name) or default)) <= most:
            return number
    raise BadRequest(f"In the address, give “{name}” as a number from {least} to {most:,}.")


def _page(name: str = "page") -> Page:
    return Page((_number(name, 1, 1, _LAST_PAGE) - 1) * PAGE, PAGE)


def _entity(db: Connection) -> Any:
    wanted = _given("entity")
    return (queries.entity(db, wanted) or _missing(f"entity “{wanted}”")) if wanted else None


def _filter() -> Filter:
    if (status := _given("status")) and status not in STATUSES:
        abort(400, f"In the address, give “status” as one of {', '.join(STATUSES)}.")
    try:
        since = _given("since") and date.fromisoformat(_given("since")).isoformat()
    except ValueError:
        abort(400, "In the address, give “since” as a day such as 2024-01-31.")
    return Filter("", _given("relation"), status, since, _number("score", 0.0, 0, 1))


def _with_arguments(**changes: Any) -> str:
    """This page's address with some arguments changed."""
    return f"?{urlencode({**request.args, **changes})}"


def _site_of(url: str | None) -> str:
    """The host of an http or https address. Empty for any other, which is then not linked."""
    try:
        parts = urlsplit(url or "")
    except ValueError:
        return ""
    is_web = (url or "").lower().startswith(("http://", "https://"))
    return (parts.hostname or "").removeprefix("www.") if is_web else ""
