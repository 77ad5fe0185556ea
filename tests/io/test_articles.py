"""Articles in the files that people keep, with their titles, dates and addresses."""

import json
import zipfile
from datetime import datetime
from email.message import EmailMessage
from email.policy import SMTP

import docx
import pandas as pd
import pytest
from docx.oxml import OxmlElement
from pypdf import PdfWriter

from benchmarks.reading import SEVERAL, SINGLE, Story, made_up, save_feed, save_pdf, save_word
from factloom.errors import InputError
from factloom.io.articles import holds_articles, read_documents

STORY = Story(
    "Brask Marine names a chief",
    [
        "Renée Dupré is chief executive of Brask Marine, which builds ferries in Malmö and has "
        "repaired them there for as long as anybody in the harbour can remember.",
        "She came from Quill & Sons, where she ran the dairies for eleven years, and she says that "
        "the yard will take on two hundred more workers before the spring.",
    ],
)
READ = (STORY.title, "2024-03-04", STORY.url, list(STORY.paragraphs))


def parts(document):
    paragraphs = [" ".join(each.split()) for each in document.text.split("\n\n")]
    return document.title, document.date, document.url, paragraphs


def read(path, content=None):
    if content is not None:
        content = content if isinstance(content, str | bytes) else json.dumps(content, indent=1)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return [parts(document) for document in read_documents(path, "en")]


def test_every_format_gives_the_same_article_alone_and_in_a_folder(tmp_path, capsys):
    for suffix, save in SINGLE.items():
        save(tmp_path / f"a{suffix}", STORY)
    for suffix, save in SEVERAL.items():
        save(tmp_path / f"a{suffix}", [STORY])
    for path in tmp_path.iterdir():
        assert (read(path), holds_articles(path)) == ([READ], True), path.name
    ids = ["a.csv#1", "a.docx", "a.eml", "a.html", "a.json#1", "a.md", "a.pdf"]
    assert [document.id for document in read_documents(tmp_path)] == [*ids, STORY.url]
    assert capsys.readouterr().err == ""


def test_a_file_that_cannot_be_read_is_named_and_the_rest_go_in(tmp_path, capsys):
    save_pdf(tmp_path / "locked.pdf", STORY, password="secret")
    save_pdf(tmp_path / "open.pdf", STORY, password="")  # only its owner's rights are limited
    for name, pages in (("scan.pdf", 1), ("long.pdf", 1001)):
        writer = PdfWriter()
        for _ in range(pages):
            writer.add_blank_page(595, 842)
        writer.write(tmp_path / name)
    for name in ("bomb.docx", "bomb.xlsx"):
        with zipfile.ZipFile(tmp_path / name, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as bomb:
            bomb.writestr("word/document.xml", bytes(51_000_000))
    with (tmp_path / "huge.html").open("wb") as huge:
        huge.truncate(10_000_001)
    (tmp_path / "cut.pdf").write_bytes((tmp_path / "open.pdf").read_bytes()[:500])
    (tmp_path / "locked.docx").write_bytes(b"\xd0\xcf\x11\xe0")
    (tmp_path / "locked.eml").write_text("Content-Type: application/pkcs7-mime\n\nAAAA")
    (tmp_path / "empty.html").write_text("<html><body><script>load()</script></body></html>")
    (tmp_path / "map.xml").write_text("<urlset/>")
    causes = [
        "bomb.docx unpacks to over 50 MB",
        "bomb.xlsx unpacks to 51 MB",
        "cut.pdf cannot be read as a PDF",
        "empty.html has no article's text",
        "huge.html has over 10 MB",
        "locked.docx is encrypted",
        "locked.eml is encrypted",
        "locked.pdf is encrypted",
        "long.pdf has over 1,000 pages",
        "map.xml is no RSS or Atom feed",
        "scan.pdf has no text",
    ]
    assert read(tmp_path) == [READ]
    warnings = capsys.readouterr().err.splitlines()
    assert all(cause in line for cause, line in zip(causes, warnings, strict=True)), warnings
    faults = []
    assert len(list(read_documents(tmp_path, "en", faults.append))) == 1
    assert [fault.source for fault in faults] == [cause.split()[0] for cause in causes]
    with pytest.raises(InputError, match=r"scan\.pdf has no text"):
        read(tmp_path / "scan.pdf")


def test_a_folder_keeps_articles_apart_and_leaves_out_what_is_none(tmp_path, capsys):
    for name in ("monday.rss", "tuesday.rss"):
        save_feed(tmp_path / name, [STORY])
    (tmp_path / "a.csv").write_text("id,text\n1,One.")
    (tmp_path / "b.csv").write_text("id,text\n1,Another.")
    (tmp_path / "facts.csv").write_text("head,relation,tail\na,r,b")
    SINGLE[".html"](tmp_path / "page.html", STORY)
    (tmp_path / "page_files").mkdir()
    SINGLE[".html"](tmp_path / "page_files" / "advert.html", STORY)
    ids = [document.id for document in read_documents(tmp_path, "en")]
    assert ids == ["1", "b.csv#1", STORY.url, "page.html"]
    warnings = capsys.readouterr().err
    assert "hold no articles: 1 ('facts.csv')" in warnings
    assert "repeats of an article: 1" in warnings


def test_a_pdfs_sentences_run_on_past_its_footers(tmp_path):
    story = made_up(0, 40)._replace(paragraphs=[" ".join(made_up(0, 40).paragraphs).strip()])
    save_pdf(tmp_path / "a.pdf", story)
    [(*_, paragraphs)] = read(tmp_path / "a.pdf")
    assert paragraphs == [" ".join(story.paragraphs[0].split())]


def test_a_date_that_is_not_the_articles_is_not_taken(tmp_path):
    page = f"<html><body><article>{STORY.markup}</article><footer>© 2021 Port News</footer>"
    assert read(tmp_path / "a.html", page) == [("", "", "", READ[3])]
    save_pdf(tmp_path / "a.pdf", STORY._replace(dateline=""))  # with a creation date
    save_word(tmp_path / "a.docx", STORY._replace(dateline=""))
    document = docx.Document(tmp_path / "a.docx")
    document.core_properties.created = datetime(2025, 6, 7)
    document.save(tmp_path / "a.docx")
    assert [read(tmp_path / name)[0][1] for name in ("a.pdf", "a.docx")] == ["", ""]


@pytest.mark.parametrize(
    ("head", "byline", "day"),
    [
        ('<meta name="DC.date.issued" content="1989-11-09">', "", "1989-11-09"),
        (
            '<script type="application/ld+json">{"datePublished": "2024-03-04"}</script>',
            "",
            READ[1],
        ),
        ("", "<time>4 de marzo de 2024</time>", READ[1]),
        ("", '<span class="date">03/04/2024</span>', ""),
        ("", '<aside><time datetime="2019-05-06">Older news</time></aside>', ""),
    ],
)
def test_a_page_has_the_date_that_it_states_for_itself(tmp_path, head, byline, day):
    page = f"<html><head>{head}</head><body><article><h1>A</h1>{byline}{STORY.markup}</article>"
    assert read(tmp_path / "a.html", page)[0][:2] == ("A", day)


@pytest.mark.parametrize(
    ("opening", "day"),
    [
        ("LEEDS, England, May 6, 2019 /PRNewswire/ -- Ek grew.", "2019-05-06"),
        ("MADRID, 6 de mayo de 2019 (Agencia) – Ek creció.", "2019-05-06"),
        ("By Al Ek | 6 May 2019 | 12345", "2019-05-06"),
        ("Ek, founded on May 6, 2019, grew.", ""),
    ],
)
def test_a_dateline_gives_the_date(tmp_path, opening, day):
    save_pdf(tmp_path / "a.pdf", STORY._replace(dateline=opening))
    assert read(tmp_path / "a.pdf")[0][1] == day


def test_a_title_loses_its_markup(tmp_path):
    export = [{"title": "<b>Ek</b> &amp; Lund&nbsp;\0", "text": "It grew."}]
    assert read(tmp_path / "news.json", export)[0][0] == "Ek & Lund"


def test_a_web_archive_gives_its_page(tmp_path):
    message = EmailMessage()
    message.set_content(f"<html><body><article>{STORY.markup}</article></body></html>", "html")
    message["Content-Location"] = STORY.url
    message.make_related()
    assert read(tmp_path / "a.mhtml", bytes(message)) == [("", "", STORY.url, READ[3])]


def test_a_page_in_an_older_encoding_with_wrapped_lines(tmp_path):
    head = "<!-- saved from url=(0026)https://news.example/chief -->\n"
    head += '<html><head><meta charset="windows-1252"></head>'
    page = f"{head}<body><article>{STORY.markup.replace(' ', chr(10))}</article></body></html>"
    assert read(tmp_path / "a.htm", page.encode("cp1252")) == [("", "", STORY.url, READ[3])]


def test_word_gives_tracked_insertions_and_tables_but_no_deletions(tmp_path):
    save_word(tmp_path / "a.docx", STORY._replace(paragraphs=["Ada "]))
    document = docx.Document(tmp_path / "a.docx")
    for tag, text in (("w:del", "left"), ("w:ins", "joined Acme.")):
        run, change = document.paragraphs[2].add_run(text)._r, OxmlElement(tag)
        run.addnext(change), change.append(run)
    document.add_table(1, 1).cell(0, 0).text = "Bo stayed."
    document.save(tmp_path / "a.docx")
    assert read(tmp_path / "a.docx")[0][3] == ["Ada joined Acme.", "Bo stayed."]


def test_mail_in_html_with_an_attachment(tmp_path, capsys):
    message = EmailMessage()
    message["Subject"] = "Fwd: Café news"
    message.set_content("Read this in a browser.")
    message.add_alternative(f"<style>p {{}}</style>{STORY.markup}", "html", charset="latin-1")
    message.add_attachment(b"%PDF", "application", "pdf", filename="more.pdf")
    assert read(tmp_path / "a.eml", bytes(message)) == [("Café news", "", "", READ[3])]
    assert "attachments: 1 ('more.pdf')" in capsys.readouterr().err


SIGNED = "-- \nAl Ek, chief executive of Port News"
BODY = "\n\n".join(STORY.paragraphs)


@pytest.mark.parametrize(
    ("subject", "body", "day"),
    [
        ("News", f"{BODY}\n{SIGNED}\n\nTo unsubscribe, write to Port News.", "2025-06-07"),
        ("News", f"{STORY.markup}<div><span>-- </span><br>Al Ek</div><p>Port News", "2025-06-07"),
        ("Fwd: News", f"{SIGNED}\n\n{BODY}\n\n--  \nBo Ek", ""),
        ("RE: News", f"{SIGNED}\n\n> " + f"{BODY}\n{SIGNED}".replace("\n", "\n> "), ""),
    ],
)
def test_mail_has_no_signature_nor_the_day_on_which_it_was_passed_on(tmp_path, subject, body, day):
    message = EmailMessage(policy=SMTP)
    message["Subject"], message["Date"] = subject, "Sat, 07 Jun 2025 08:29:00 +0000"
    message.set_content(body, "html" if "<p>" in body else "plain")
    assert read(tmp_path / "a.eml", bytes(message)) == [("News", day, "", READ[3])]


def test_two_hyphens_between_paragraphs_of_a_mail_are_no_signature(tmp_path):
    assert read(tmp_path / "a.eml", "Subject: A\n\nOne.\n\n--\n\nTwo.")[0][3][-1] == "Two."


def test_markdown_loses_its_marks(tmp_path):
    source = "\ufeff--- \r\ntitle: 1984\r\npubDate: 12 de marzo de 2024\r\n---\r\n"
    source += "**Ada**\x1bjoined\r\n[Acme](https://a.example).\r\n```\r\nx\r\n```\r\n- One\r\n- Two"
    assert read(tmp_path / "a.md", source) == [
        ("1984", "2024-03-12", "", ["Ada joined Acme.", "One", "Two"])
    ]


def test_an_atom_feed_gives_its_longest_text_and_only_web_addresses(tmp_path):
    feed = """<feed xmlns="http://www.w3.org/2005/Atom"><entry><id>tag:1</id>
        <title type="html">Q &amp;amp; A</title><link href="javascript:alert(1)"/>
        <updated>2024-03-04T23:30:00-05:00</updated><summary>Short.</summary>
        <content type="text">Ada wrote that a &lt; b.</content></entry></feed>"""
    assert read(tmp_path / "a.xml", feed) == [
        ("Q & A", "2024-03-04", "", ["Ada wrote that a < b."])
    ]


TEXT, DAY = "\n\n".join(STORY.paragraphs), "2024-03-04T08:29:00Z"
ROW = {"title": STORY.title, "url": STORY.url, "date": DAY, "text": TEXT}


def renamed(title, url, date, text):
    return dict(zip((title, url, date, text), ROW.values(), strict=True))


@pytest.mark.parametrize(
    "export",
    [
        {"articles": [renamed("title", "url", "publishedAt", "description") | {"content": None}]},
        {"articles": {"results": [renamed("title", "url", "dateTime", "body")]}},
        {
            "description": "A",
            "items": [renamed("title", "url", "date_published", "content_text")],
        },
        {"results": [renamed("title", "link", "pubDate", "content") | {"language": "english"}]},
        renamed("title", "url", "date_publish", "maintext") | {"description": "Short."},
        {
            "response": {
                "results": [
                    {"webTitle": STORY.title, "webUrl": STORY.url, "webPublicationDate": DAY}
                    | {"fields": {"bodyText": TEXT}}
                ]
            }
        },
        [
            {"title": {"rendered": STORY.title}, "link": STORY.url, "date": DAY}
            | {"content": {"rendered": STORY.markup}}
        ],
        pd.DataFrame([ROW | {"date": pd.Timestamp(DAY)}]).to_json(date_format="iso"),
        pd.DataFrame([ROW | {"date": 1709540940000}]).to_json(orient="table"),
    ],
    ids=range(9),
)
def test_the_json_of_news_apis_and_scrapers(tmp_path, export):
    assert read(tmp_path / "news.json", export) == [READ]


def test_a_text_that_an_api_cut_short_loses_its_broken_word(tmp_path, capsys):
    export = [{"content": "Ada joined Brask Mar… [+2041 chars]"}]
    assert read(tmp_path / "news.json", export)[0][3] == ["Ada joined"]
    assert "has only the start: 1" in capsys.readouterr().err


def test_a_text_file_keeps_its_line_ends_so_that_offsets_fit(tmp_path):
    (tmp_path / "a.txt").write_bytes(b"Port news\r\n\r\nProfits rose.\r\n")
    assert [each.text for each in read_documents(tmp_path)] == ["Port news\r\n\r\nProfits rose."]
