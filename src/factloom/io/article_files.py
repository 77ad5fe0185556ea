"""The formats in which people keep articles: web pages, feeds, PDF, Word, e-mail and Markdown.

Each reader turns a file's bytes into a record, with a blank line between the paragraphs of its
text. A library is imported only when its format is met, and none is ever given an address to fetch.
"""

import email
import email.policy
import io
import logging
import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile

from factloom.console import warn
from factloom.errors import InputError
from factloom.files import open_text
from factloom.io import dates, pdf_layout
from factloom.io.sheets import unpacked_size
from factloom.text.cleaning import tidy
from factloom.text.tally import Tally

MAX_CHARACTERS = 1_000_000  # of an article
MAX_UNPACKED = 50_000_000  # bytes of a Word file's parts, or of the contents of a PDF's pages
MAX_PAGES = 1_000

Record = dict[str, Any]  # `text`, and any of `id`, `title`, `date` and `url`

_BLOCKS = (
    "address article blockquote br dd div dt figcaption h1 h2 h3 h4 h5 h6 hr li p pre section td th"
)
_BREAK = "\N{PARAGRAPH SEPARATOR}"
_CONTROLS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|&#(?:x1?[0-9a-f]|[12]?\\d|3[01]);")
_SAVED_FROM = re.compile(rb"<!-- saved from url=\(\d+\)(\S+) -->")
_DATE_TAG = re.compile(
    r"(?:(?:article|og|dc|dcterms|sailthru|parsely|citation)[._:-])*"
    r"(?:published_time|date(?:[._]?(?:published|issued))?|issued"
    r"|(?:original)?pub(?:lish|lished|lication)?[-_]?date)",
    re.IGNORECASE,
)
_SHOWN_DATES = (
    "//*[self::time or @itemprop='datePublished' or contains(@class, 'date')]"
    "[not(contains(@class, 'update') or contains(@itemprop, 'Modified'))]"
    "[not(ancestor::aside or ancestor::nav or ancestor::footer or ancestor::a[not(@rel)])]"
    "[ancestor::article[.//h1] or ancestor::*[position() < 4][h1] or @itemprop]"
)
_FRONT_MATTER = re.compile(r"\s*--- *\n(.*?)\n(?:---|\.\.\.) *(?:\n|$)", re.DOTALL)
_ADDRESS_LINE = re.compile(r"(?:(?:source|url|link|fuente|fonte): *)?(https?://\S+)", re.I)
_OPENING = re.compile(
    r"(?:[^\d,]{2,30}, ){1,2}([^,]{3,30}?,? (?:de )?\d{4})\.?(?: [(/][\w ]+[)/])? ?[-–—:]"
)
_FILE_NAME_AS_TITLE = re.compile(r"untitled|word document|\(anonymous\)|.*\.(docx?|odt|pdf)", re.I)
_PASSED_ON = re.compile(r"(?:(?:re|fwd?|rv|enc): *)+", re.I)  # at the start of a subject
# The line "-- ", with its space, starts a signature (RFC 3676, section 4.3).
_SIGNATURE = re.compile(r"^-- +$.*", re.MULTILINE | re.DOTALL)
_SIGNATURE_PARAGRAPH = re.compile(r"^-- +$(?:\n *\S.*)*", re.MULTILINE)
_SIGNATURE_IN_HTML = re.compile(r">\s*--(?: |&nbsp;)(?:</\w+>)*<br\b.*", re.I | re.DOTALL)
_TOP = 5  # paragraphs among which a headline or a dateline stands


class Unreadable(Exception):
    """Why a file gives no article and what to do, to follow the file's name."""


class Format(NamedTuple):
    name: str  # as it follows "cannot be read as"
    read: Callable[[Path], Record | list[Record]]
    max_megabytes: int


def read_file(path: Path) -> Record | list[Record]:
    """The article of a file whose suffix is in FORMATS, or the articles of a feed."""
    kind = FORMATS[path.suffix.lower()]
    try:
        if path.stat().st_size > kind.max_megabytes * 10**6:
            raise Unreadable(f"has over {kind.max_megabytes} MB, the limit for {kind.name}.")
        return kind.read(path)
    except Unreadable as error:
        raise InputError(f"{path} {error}") from None
    except InputError:
        raise
    except (FileNotFoundError, PermissionError) as error:
        raise InputError(f"cannot read {path}: {error.strerror}.") from None
    except (ImportError, MemoryError):  # the machine's fault, and not the file's
        raise
    except Exception as error:  # each library fails on a damaged file in many ways of its own
        reason = tidy(str(error))[:100] or type(error).__name__
        raise InputError(
            f"{path} cannot be read as {kind.name} ({reason!r}). Save it again."
        ) from None


def markup_text(markup: str) -> str:
    """The paragraphs of a piece of HTML that is all article, such as a feed's entry."""
    import lxml.html

    encoded = b"<meta charset=utf-8><body>" + _CONTROLS.sub(" ", markup).encode(errors="replace")
    root = lxml.html.document_fromstring(encoded)
    for element in list(root.iter("script", "style", "title")):
        element.drop_tree()
    for element in root.iter(*_BLOCKS.split()):
        element.text = _BREAK + (element.text or "")
        element.tail = _BREAK + (element.tail or "")
    return _joined(root.text_content().split(_BREAK))


def _joined(paragraphs: Iterable[str]) -> str:
    return "\n\n".join(filter(None, (" ".join(each.split()) for each in paragraphs)))


def _with_plain_spaces(text: str) -> str:
    return re.sub("\r\n?", "\n", text).replace("\N{NO-BREAK SPACE}", " ")


def _article(text: str, title: Any = "", date: Any = "", url: Any = "") -> Record:
    """A record whose headline, dateline and address line have been moved out of its text.

    They take the place of `date` and `url`. The day on which a file was made is never given as
    `date`, since an old article may have been saved or printed today.
    """
    paragraphs, title = text.split("\n\n"), tidy(title) if isinstance(title, str) else ""
    top = paragraphs[:_TOP]
    dateline = next((line for line in top if not line.isdigit() and dates.readings(line)), "")
    address = next(filter(None, map(_ADDRESS_LINE.fullmatch, [*top, paragraphs[-1]])), None)
    moved = {title, tidy(dateline), address[0] if address else ""}
    body = [each for each in top if tidy(each) not in moved] + paragraphs[_TOP:]
    return {
        "text": "\n\n".join(body[:-1] if body and body[-1] in moved else body) or text,
        "title": title,
        "date": dateline or next(filter(dates.readings, _leading_dates(top)), date),
        "url": address[1] if address else url,
    }


def _leading_dates(paragraphs: Iterable[str]) -> Iterator[str]:
    """What may be a date in a byline, or in an opening such as "LEEDS, March 4, 2024 (Wire) -"."""
    for paragraph in (tidy(each[:200]) for each in paragraphs):
        if opening := _OPENING.match(paragraph):
            yield opening[1]
        elif len(parts := re.split(" [|•·] ", paragraph)) > 1:
            yield from (part for part in parts if not part.isdigit())


def _plain_text(path: Path) -> Record:
    with open_text(path) as stream:
        text = stream.read()
    if "\0" in text:  # UTF-16 with no byte-order mark decodes without an error
        raise Unreadable("is not UTF-8 text. Save it as UTF-8.")
    return {"text": text.removesuffix("\n").removesuffix("\r")}


def _markdown(path: Path) -> Record:
    from markdown_it import MarkdownIt
    from ruamel.yaml import YAML, YAMLError

    source, stated = _with_plain_spaces(_plain_text(path)["text"]), {}
    if len(source) > 2 * MAX_CHARACTERS:
        raise Unreadable(f"has over {MAX_CHARACTERS:,} characters. Split it.")
    if front := _FRONT_MATTER.match(source):
        try:
            stated = YAML(typ="base").load(front[1])
        except YAMLError:
            raise Unreadable("has front matter that is not YAML. Quote its values.") from None
        source, stated = (source[front.end() :], stated) if type(stated) is dict else (source, {})
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    tokens = [token for token in parser.parse(source) if token.type != "fence"]
    html = parser.renderer.render(tokens, parser.options, {})
    heading = re.search(r"<h1>.*?</h1>", html[:5000], re.DOTALL)
    title = stated.get("title") or (markup_text(heading[0]) if heading else "")
    found = _article(markup_text(html), title)
    # Front matter may use any of the names that JSON articles do, such as `pubDate`.
    return stated | {key: value for key, value in found.items() if value or key == "text"}


def _web_page(path: Path) -> Record:
    return _page_article(path.read_bytes())


def _page_article(page: bytes, url: str = "") -> Record:
    with warnings.catch_warnings(action="ignore"):  # about proxies, though we fetch nothing
        from trafilatura import bare_extraction, load_html

    logging.getLogger("trafilatura").setLevel(logging.CRITICAL)
    found: Any = None
    if (tree := load_html(page)) is not None:
        stated_dates = list(_stated_dates(tree))  # first, since extraction changes the tree
        options: Any = {"prune_xpath": "//nav | //footer", "include_comments": False}
        options["date_extraction_params"] = {"extensive_search": False}  # which saves time
        found = bare_extraction(tree, with_metadata=True, **options)
    if found is None or not found.text:
        raise Unreadable("has no article's text. Save the page again once it has loaded.")
    saved_from = match[1].decode(errors="replace") if (match := _SAVED_FROM.search(page)) else ""
    lines = (line for line in found.text.split("\n") if line.strip("|- "))  # no tables' rules
    record = _article(_joined(lines), found.title)
    return record | {
        "date": next(filter(dates.readings, stated_dates), record["date"]),
        "url": found.url or url or saved_from or record["url"],
    }


def _stated_dates(tree: Any) -> Iterator[str]:
    """What a page may give as its day of publication, the most reliable first.

    trafilatura's own date is a guess: it takes 3/4/2024 for April, and may be a sidebar's.
    """
    for tag in tree.iter("meta"):
        name = tag.get("property") or tag.get("name") or tag.get("itemprop") or ""
        if _DATE_TAG.fullmatch(name):
            yield tag.get("content", "")
    for script in tree.xpath("//script[@type='application/ld+json']/text()"):
        yield from re.findall(r'"datePublished"\s*:\s*"([^"]+)"', script)[:1]
    for element in tree.xpath(_SHOWN_DATES)[:_TOP]:
        yield element.get("datetime") or tidy(element.text_content())


def _web_archive(path: Path) -> Record:
    message: Any = email.message_from_bytes(path.read_bytes(), policy=email.policy.default)
    if (page := message.get_body(("html",))) is None:
        raise Unreadable("holds no web page. Save the page again.")
    return _page_article(page.get_payload(decode=True), str(page.get("Content-Location", "")))


def _feed(path: Path) -> list[Record]:
    import feedparser

    # Given a string, feedparser would fetch it if it looked like an address.
    content = io.BytesIO(path.read_bytes())
    feed = feedparser.parse(content, sanitize_html=False, resolve_relative_uris=False)
    if not feed.get("version"):
        raise Unreadable("is no RSS or Atom feed.")
    if feed.bozo and not isinstance(feed.bozo_exception, feedparser.ThingsNobodyCaresAboutButMe):
        warn(f"{path}: the feed is not well-formed XML, so entries may be missing or cut short.")

    def text(detail: Any) -> str:
        value = detail.value if detail else ""
        return markup_text(value) if value and "html" in detail.type else value

    return [
        {
            "id": entry.get("id") or entry.get("link"),
            "text": max(
                map(text, [*entry.get("content", []), entry.get("summary_detail")]), key=len
            ),
            "title": text(entry.get("title_detail")),
            "date": entry.get("published") or dict(entry).get("updated"),
            "url": entry.get("link"),
        }
        for entry in feed.entries
    ]


def _mail(path: Path) -> Record:
    message: Any = email.message_from_bytes(path.read_bytes(), policy=email.policy.default)
    kind = message.get_content_type()
    if kind == "multipart/encrypted" or kind.endswith("pkcs7-mime"):
        raise Unreadable("is encrypted. Save the message again once it has been decrypted.")
    if attached := Tally(filter(None, (part.get_filename() for part in message.walk()))):
        warn(f"{path}: left out attachments: {attached}. Save any article among them as a file.")
    body = message.get_body(("html", "plain"))
    if body is None:
        text = ""
    elif not body.get_content_charset():  # `email` would take it for ASCII
        text = body.get_payload(decode=True).decode()
    else:
        text = body.get_content(errors="strict")
    subject, text = str(message.get("Subject", "")), _with_plain_spaces(text)
    # A message that passes an article on has another day than it, and may be signed above it.
    prefix = _PASSED_ON.match(subject)
    if body is not None and body.get_content_subtype() == "html":
        text = markup_text(text if prefix else _SIGNATURE_IN_HTML.sub(">", text))
    else:
        lines = re.sub(r"(?m)^(?:> ?)+", "", text)
        lines = (_SIGNATURE_PARAGRAPH if prefix else _SIGNATURE).sub("", lines)
        text = _joined(re.split(r"\n\s*\n", lines))
    url = str(message.get("Archived-At") or message.get("Content-Location") or "").strip("<> ")
    if prefix:
        return _article(text, subject[prefix.end() :], url=url)
    return _article(text, subject, str(message.get("Date", "")), url)


def _word(path: Path) -> Record:
    import docx
    from docx.oxml.ns import qn
    from docx.text.paragraph import Paragraph

    try:
        _check_unpacked(unpacked_size(path))
    except BadZipFile:  # as a Word file with a password is, too
        raise Unreadable("is encrypted or is no DOCX file. Save it with no password.") from None
    document = docx.Document(str(path))
    # Going by runs keeps tracked insertions, tables and text boxes, which `paragraphs` leaves out.
    hidden = "ancestor::w:del or ancestor::w:moveFrom or ancestor::*[local-name()='Fallback']"
    paragraphs: dict[Any, str] = defaultdict(str)
    for run in document.element.body.xpath(f".//w:r[not({hidden})]"):
        paragraphs[next(run.iterancestors(qn("w:p")))] += run.text
    written = [(element, text) for element, text in paragraphs.items() if text.strip()]
    headings = (
        text
        for element, text in written[:_TOP]
        if getattr(Paragraph(element, document).style, "name", "") in ("Title", "Heading 1")
    )
    stated = document.core_properties
    title = next(headings, "") or _stated_title(stated.title)
    return _article(_joined(text for _, text in written), title, url=stated.identifier)


def _check_unpacked(size: int) -> None:
    if size > MAX_UNPACKED:
        raise Unreadable(f"unpacks to over {MAX_UNPACKED // 10**6} MB. Save only its text.")


def _stated_title(title: Any) -> str:
    return title if isinstance(title, str) and not _FILE_NAME_AS_TITLE.fullmatch(title) else ""


def _pdf(path: Path) -> Record:
    from pypdf import PdfReader

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    reader = PdfReader(path)
    if reader.is_encrypted and not reader.decrypt(""):  # some only forbid printing or editing
        raise Unreadable("is encrypted. Save it with no password.")
    if len(reader.pages) > MAX_PAGES:
        raise Unreadable(f"has over {MAX_PAGES:,} pages. Split it.")
    size = 0
    for page in reader.pages:
        _check_unpacked(size := size + len(getattr(page.get_contents(), "get_data", bytes)()))
    pages, characters = [], 0
    for page in reader.pages:
        pages.append(pdf_layout.page_lines(page))
        if (characters := characters + sum(len(each.text) for each in pages[-1])) > MAX_CHARACTERS:
            raise Unreadable(f"has over {MAX_CHARACTERS:,} characters. Split it.")
    if not characters:
        raise Unreadable("has no text, as a scan has none. Run it through OCR first.")
    if blank := Tally(number for number, lines in enumerate(pages, start=1) if not lines):
        warn(f"{path}: pages with no text, which may be scans: {blank}.")
    paragraphs, headline = pdf_layout.paragraphs_and_headline(pages)
    footer = _ADDRESS_LINE.match(pages[0][-1].text) if pages[0] else None
    title = headline or _stated_title(reader.metadata.title if reader.metadata else "")
    return _article("\n\n".join(paragraphs), title, url=footer[1] if footer else "")


FORMATS = {
    suffix: kind
    for suffixes, kind in {
        ".txt": Format("a text file", _plain_text, 5),
        ".md .markdown": Format("Markdown", _markdown, 5),
        ".html .htm .xhtml": Format("a web page", _web_page, 10),
        ".mhtml .mht": Format("a web archive", _web_archive, 50),
        ".rss .atom .rdf .xml": Format("a feed", _feed, 50),
        ".pdf": Format("a PDF", _pdf, 50),
        ".docx": Format("a Word file", _word, 50),
        ".eml": Format("an e-mail", _mail, 50),
    }.items()
    for suffix in suffixes.split()
}
