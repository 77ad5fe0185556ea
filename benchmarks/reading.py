"""What reading articles costs in each format, at the usual size and at ten times that."""

import argparse
import io
import json
import tempfile
import textwrap
import time
from collections.abc import Callable, Sequence
from email.message import EmailMessage
from html import escape
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.measuring import apart, print_header, print_row
from factloom.io.articles import read_documents
from factloom.io.sheets import write_csv

PARAGRAPHS = 15  # of 40 words, in an article of the usual size
ENTRIES = 100  # articles in a feed or an export of the usual size


class Story(NamedTuple):
    title: str
    paragraphs: Sequence[str]
    url: str = "https://news.example/chief"
    dateline: str = "4 March 2024"  # of a PDF or a Word file

    @property
    def markup(self) -> str:
        return "".join(f"<p>{escape(each)}</p>\n" for each in self.paragraphs)


def save_page(path: Path, story: Story) -> None:
    path.write_text(
        f'<!doctype html><html><head><meta charset="utf-8"><title>{story.title} | Port News</title>'
        f'<link rel="canonical" href="{story.url}"><script>track("Visitor")</script>'
        '<meta property="article:published_time" content="2024-03-04T08:29:00Z"></head><body>'
        '<nav><a href="/">Home</a> <a href="/sport">Sport</a></nav>'
        f"<article><h1>{story.title}</h1>{story.markup}</article>"
        "<footer>Copyright 2026 Port News</footer></body></html>",
        encoding="utf-8",
    )


def save_markdown(path: Path, story: Story) -> None:
    front = f"---\ndate: 2024-03-04\nsource: {story.url}\n---\n# {story.title}"
    path.write_text("\n\n".join([front, *story.paragraphs]), encoding="utf-8")


def save_mail(path: Path, story: Story) -> None:
    message = EmailMessage()
    message["Subject"], message["Date"] = story.title, "Mon, 04 Mar 2024 08:29:00 +0000"
    message.set_content("\n\n".join(map(textwrap.fill, [*story.paragraphs, story.url])))
    path.write_bytes(bytes(message))


def save_word(path: Path, story: Story) -> None:
    import docx

    document = docx.Document()
    document.add_heading(story.title, 0)
    for paragraph in [story.dateline, *story.paragraphs, f"Source: {story.url}"]:
        document.add_paragraph(paragraph)
    document.save(str(path))


def save_pdf(path: Path, story: Story, password: str | None = None) -> None:
    """Pages of 45 lines, each with the address and its number at the foot."""
    from pypdf import PdfWriter
    from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject, read_object

    def drawn(text: str, size: int, height: int) -> bytes:
        return f"BT /F {size} Tf 72 {height} Td <{text.encode('cp1252').hex()}> Tj ET\n".encode()

    lines = [(story.title, 18), ("", 11)]
    paragraphs = filter(None, [story.dateline, *story.paragraphs])
    lines += [(line, 11) for each in paragraphs for line in [*textwrap.wrap(each), ""]]
    font = b"<</Font <</F <</Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding>>>>>>"
    writer = PdfWriter()
    for start in range(0, len(lines), 45):
        page = writer.add_blank_page(595, 842)
        contents: Any = DecodedStreamObject()
        own = enumerate(lines[start : start + 45])
        text = b"".join(drawn(*line, 770 - 14 * row) for row, line in own if line[0])
        footer = drawn(f"{story.url} {len(writer.pages)}", 8, 40) if story.url else b""
        contents.set_data(text + footer)
        resources: Any = read_object(io.BytesIO(font), None)
        page[NameObject("/Resources")] = DictionaryObject(resources)
        page.replace_contents(contents)
    writer.add_metadata({"/CreationDate": "D:20240304082900Z"})
    if password is not None:
        writer.encrypt(password, "owner", algorithm="AES-128")
    writer.write(path)


def save_feed(path: Path, stories: Sequence[Story]) -> None:
    items = (
        f"<item><title>{each.title}</title><link>{each.url}</link>"
        "<pubDate>Mon, 04 Mar 2024 08:29:00 GMT</pubDate>"
        f"<description>{escape(each.markup)}</description></item>"
        for each in stories
    )
    feed = f'<rss version="2.0"><channel><title>Port News</title>{"".join(items)}</channel></rss>'
    path.write_text(feed, encoding="utf-8")


def save_response(path: Path, stories: Sequence[Story]) -> None:
    articles = [
        {
            "title": title,
            "url": url,
            "publishedAt": "2024-03-04",
            "content": "\n\n".join(text),
        }
        for title, text, url, _ in stories
    ]
    path.write_text(json.dumps({"status": "ok", "articles": articles}, indent=1), encoding="utf-8")


def save_sheet(path: Path, stories: Sequence[Story]) -> None:
    rows = (
        (title, url, "4 de marzo de 2024", "\n\n".join(text)) for title, text, url, _ in stories
    )
    write_csv(path, ("Headline", "Link", "Date publish", "Maintext"), rows)


SINGLE: dict[str, Callable[[Path, Story], None]] = {
    ".html": save_page,
    ".md": save_markdown,
    ".eml": save_mail,
    ".docx": save_word,
    ".pdf": save_pdf,
}
SEVERAL = {".rss": save_feed, ".json": save_response, ".csv": save_sheet}


def made_up(number: int, paragraphs: int) -> Story:
    sentence = (
        "Brask Marine said that ship {} of fleet {} had left the yard, and that more would follow "
        "in spring. "
    )
    text = [sentence.format(n, number) * 2 for n in range(paragraphs)]
    return Story("Brask Marine names a chief", text, f"https://news.example/{number}")


def save(path: Path, scale: int) -> None:
    if path.suffix in SINGLE:
        SINGLE[path.suffix](path, made_up(0, scale * PARAGRAPHS))
    else:
        SEVERAL[path.suffix](path, [made_up(n, PARAGRAPHS) for n in range(scale * ENTRIES)])


def seconds_to_read(path: Path, repeats: int) -> float:
    """The least CPU time of several readings, of which the first also imports the library."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        sum(1 for _ in read_documents(path, "en"))
        times.append(time.process_time() - start)
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--scales", type=int, nargs="+", default=[1, 10])
    options = parser.parse_args()
    print_header("Format", *(f"{unit} at {n}x" for n in options.scales for unit in ("ms", "MB")))
    with tempfile.TemporaryDirectory() as folder:
        for suffix in (*SINGLE, *SEVERAL):
            path, cells = Path(folder, f"articles{suffix}"), []
            for scale in options.scales:
                apart(save, path, scale)
                seconds, gigabytes = apart(seconds_to_read, path, options.repeats)
                cells += [f"{1000 * seconds:.1f}", f"{1000 * gigabytes:.0f}"]
            print_row(suffix, *cells)


if __name__ == "__main__":
    main()
