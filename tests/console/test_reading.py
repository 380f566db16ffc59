"""Searching, finding, reading and comparing, as a member of staff does."""

import io
import re
from html import unescape
from types import SimpleNamespace

import openpyxl
import pytest
from pptx import Presentation

from sourcegate.doors.console import prose
from sourcegate.doors.console.pages.reading import changes, documents, words
from tests.console.browsing import BOTH, LOOKS, Client, browsing
from tests.support import Site, put

MARKUP = "\"'><img src=x onerror=alert(1)><svg onload=alert(2)>{{7*7}}"
SCRIPT = "</title></textarea><script>alert(3)</script><link rel=stylesheet href=/planted.css>"
SECRET = "The cabinet key is in the blue drawer."
LOANS = f"rules/loans{MARKUP}"
FILLER = "\n\n".join(f"Shelf {n} is dusted on day {n} of the month, and its labels are checked. " * 6 for n in range(9))
FEES = "| Item | Fee |\n|---|---|\n| **Lost card** | {} yuan |\n| Locker | 2 yuan |"


def edition(most, fee):
    rooms = "".join(
        f"## Room {name}\n\nRoom {name} seats {most}{at} people.\n\n" for at, name in enumerate("ABCDEFGHI")
    )
    return (
        f"# Borrowing `{MARKUP}`\n\n{FILLER}\n\n## Limits\n\nA student may borrow {most} books. `{SCRIPT}`\n\n"
        f"## Replacement fees\n\n{FEES.format(fee)}\n\n- Pay at the [desk](https://a.invalid/desk) ![map](https://a.invalid/m.png)\n\n"
        f"# Rooms\n\n{rooms}# 借阅须知\n\n每位学生最多可借{most}本书。"
    )


def saved(file):
    file.save(content := io.BytesIO())
    return content.getvalue()


def workbook():
    book = openpyxl.Workbook()
    for name, item in (("Furniture", "Oak table"), ("Periodicals", "Astronomy journal")):
        sheet = book.create_sheet(name)
        for row in (["Item", *(f"Quarter {n} budget" for n in range(1, 9))], [item, *range(8)], ["Other", *range(8)]):
            sheet.append(row)
    return saved(book)


def slides():
    deck = Presentation()
    for title, text in (("Welcome", "Good morning."), ("Evacuation", "Leave by the north staircase.")):
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.shapes.title.text, slide.placeholders[1].text = title, text
    return saved(deck)


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("reading"))
    site.ok("group", "add", "staff", "user:lin")
    site.rules({"path": ".", "allow": ["everyone"]}, {"path": "staff", "allow": ["group:staff"]})
    site.write({"staff/cabinet.md": f"# Cabinet\n\n{SECRET}", "budget.xlsx": workbook(), "safety.pptx": slides()})
    site.write({f"notices/{n}.md": f"# Notice {n}\n\nThe hall is closed." for n in range(1, 61)})
    for opens in (8, 9):
        site.write({"hours.md": f"# Opening hours\n\nThe library opens at {opens}."})
        site.index()
    title = f"Loan policy {SCRIPT}{MARKUP}"
    put(
        site,
        {"id": LOANS, "title": title, "valid_from": "2020-01-01", "text": edition(5, 10)},
        {
            "id": LOANS,
            "title": title,
            "valid_from": "2024-01-01",
            "text": edition(3, 20),
            "url": 'https://a.invalid/"a="b',
        },
        {"id": "rules/old", "valid_from": "2020-01-01", "text": "Umbrellas are lent for a week."},
        {"id": "rules/new", "valid_from": "2024-01-01", "text": "Umbrellas are not lent.", "supersedes": ["rules/old"]},
    )

    def cite(query, *args):
        return "/cite/" + site.search(query, "ann", "--limit", 1, *args)["evidence"][0]["citation"]

    with site.serving_here() as server:
        yield SimpleNamespace(site=site, url=server.url, key=site.key("--user", "ann", "--view-as"), cite=cite)


@pytest.fixture
def client(library):
    with Client(library.url, library.key) as client:
        yield client


def text_of(response):
    return " ".join(unescape(re.sub(r"<[^>]+>", " ", response.text.partition("<main")[2])).split())


@pytest.mark.parametrize("look", LOOKS, ids=str)
def test_a_citation_shows_its_quote_first_and_leads_on(chromium, library, look):
    """Without the content policy the escaping alone must hold, and with it the pages must still work."""
    with browsing(chromium, library.url, look, bypass_csp=look in BOTH) as tab:
        page = tab.sign_in(library.key).page
        tab.open(library.cite("fee for a lost card", "--as-of", "2021-01-01")).check("cite")
        assert page.locator(".quote").bounding_box()["y"] < 600
        assert (page.inner_text(".quote td strong"), MARKUP in page.inner_text("h1")) == ("Lost card", True)
        assert "10 yuan" in page.inner_text(".quote") and "|" not in page.inner_text("article")
        assert "20 yuan" in tab.press("read_in_force").text and "Room A" not in tab.text
        assert page.get_attribute("li a[rel]", "href") == "https://a.invalid/desk"
        assert "Room I" in tab.press("from_the_start").check("read").text
        tab.press("versions").check("versions").press("what_changed").check("changes")
        assert page.locator("details.section").count() == 3 and not page.is_visible("ins")
        tab.press("unfold").check("changes-unfolded")
        assert page.locator("td del, td ins").all_inner_texts() == ["10", "20"]
        for old, new in page.locator(".sides").evaluate_all(
            "all => all.map(one => [...one.children].map(side => side.getBoundingClientRect().toJSON()))"
        ):
            assert old["right"] <= new["left"] or old["bottom"] <= new["top"]

        tab.open(library.cite("astronomy journal budget")).check("sheet")
        assert tab.t("sheet_n", name="Periodicals") in tab.text and "Furniture" not in page.content()


@pytest.mark.parametrize("look", LOOKS, ids=str)
def test_searching_and_finding(chromium, library, look):
    with browsing(chromium, library.url, look) as tab:
        page = tab.sign_in(library.key).open("/console").page
        tab.type("[name=q]", "Where is the cabinet key? Which staircase?").type("[name=as2]", "lin")
        tab.type("[name=limit]", "lots").enter().check("bad-limit")
        assert tab.error("[name=limit]") and page.input_value("[name=as2]") == "lin"
        tab.type("[name=limit]", "").enter().check("search")
        assert [SECRET in side for side in page.locator(".columns > section").all_inner_texts()] == [False, True]
        (apart,) = page.locator(".apart").all_inner_texts()
        assert SECRET in apart and tab.t("closed_there", user="ann") in apart
        assert tab.t("slide_n", number=2) in tab.text

        tab.press("tab_documents").enter(page.locator("a.folder", has_text="docs")).check("folder")
        assert page.locator("a.folder").all_inner_texts() == ["notices"]
        tab.enter(page.locator("a.folder")).press("next_page")
        assert page.locator(".listing a").all_inner_texts() == [f"Notice {n}" for n in range(51, 61)]
        assert page.locator(".listing a").count() + tab.press("previous_page").page.locator(".listing a").count() == 60
        tab.press("all_documents").type("[name=title]", "openning hour").enter().check("found")
        assert "opens at 9" in tab.enter(page.locator(".listing a").first).text


def test_only_what_the_other_side_could_not_be_given_is_marked(library, client):
    def marks(**asked):
        return re.findall(r'<p><span class="tag warn">([^<]+)', client.get("/console/search", params=asked).text)

    # The secret crowds a passage out on one side, and that passage is no difference between the two.
    assert marks(q="cabinet key staircase", as2="lin", limit=1) in ([], ["ann may not read this"])
    assert marks(q="How many books may a student borrow?", as2="lin") == []
    dated = marks(q="How many books may a student borrow?", on="2025-01-01", on2="2021-01-01", limit=1)
    assert dated == ["not in force on 2021-01-01", "not in force on 2025-01-01"]


@pytest.mark.parametrize("address", ["search?q=hours&as2=", "documents?as=", "read?id=docs/staff/cabinet.md&as="])
def test_a_mistyped_user_has_never_been_seen_however_often_they_are_viewed_as(client, address):
    for _ in range(2):
        assert "has never been seen before. Did you mean lin?" in client.get(f"/console/{address}linn").text
    assert "never been seen" not in client.get(f"/console/{address}lin").text


def test_a_superseded_document_leads_to_its_successor(library, client):
    page = client.get(library.cite("umbrellas", "--as-of", "2021-01-01")).text
    assert 'href="/console/read?id=rules%2Fnew">Read what replaced it' in page


def test_undated_versions_have_readable_names(client):
    page = client.get("/console/document?id=docs/hours.md")
    assert len(re.findall(r"Revision [12], saved \d{4}-\d\d-\d\d \d\d:\d\d ", text_of(page))) == 2
    first = unescape(re.findall(r'href="([^"]+version=[^"]+)"', page.text)[-1])
    assert "opens at 8" in client.get(first).text
    assert "<del>8</del>" in client.get("/console/changes?id=docs/hours.md").text


@pytest.mark.parametrize(
    ("module", "name", "pattern"), [(changes, "changes", r"<ins>3(\d)<"), (documents, "read", r"seats 3(\d)")]
)
def test_what_is_long_comes_whole_by_pages_with_a_way_back(client, monkeypatch, module, name, pattern):
    monkeypatch.setattr(module, "PAGE_TOKENS", 400)

    def walk(page, direction):
        pages = [page]
        while link := re.search(rf'rel="{direction}" href="([^"]+)"', pages[-1].text):
            pages.append(client.get(unescape(link[1])))
        return pages

    onwards = walk(client.get(f"/console/{name}", params={"id": LOANS}), "next")
    assert len(onwards) > 2 and re.findall(pattern, "".join(page.text for page in onwards)) == list("012345678")
    assert list(map(text_of, walk(onwards[-1], "prev"))) == list(map(text_of, onwards[::-1]))


def test_browsing_shows_nothing_of_what_is_hidden(either_site):
    site = either_site
    site.ok("group", "add", "staff", "user:lin")
    ids = ("hr/pay", "hr/open/leave", "it/vpn", "it/vpn 2", "it/keys/list", "top")
    put(
        site,
        *({"id": one, "text": "Text.", "allow": ["group:staff" if one == "hr/pay" else "everyone"]} for one in ids),
    )
    with site.serving_here() as server:

        def seen(key, **asked):
            found = server.ok("POST /v1/browse", key, **asked)
            folders = [(one["path"], one["documents"]) for one in found["folders"]]
            assert found["total"] == len(folders) + len(found["documents"])
            return folders + [one["document"] for one in found["documents"]]

        ann = site.key("--user", "ann")
        assert seen(site.key("--user", "lin")) == [("hr", 2), ("it", 3), "top"]
        assert (seen(ann), seen(ann, query="pay")) == ([("hr", 1), ("it", 3), "top"], [])
        assert seen(site.key("--user", "ann", "--path", "it/keys")) == [("it", 1)]
        site.ok("access", "block", "user:ann", "it/vpn")
        site.ok("access", "block", "user:ann", "hr/open")
        site.ok("delete", "top")
        assert (seen(ann), seen(ann, path="IT")) == ([("it", 2)], [("it/keys", 1), "it/vpn 2"])
        assert seen(ann, query="vpn") == ["it/vpn 2"]
        assert server.call("POST /v1/browse", ann, path="hr").status_code == 404


@pytest.mark.parametrize(
    ("markdown", "shown"),
    [
        (
            "[a](javascript:alert(1)) [b](/console/sign-out) <a href='data:,x' onclick=y>c</a>",
            "<p>[a](javascript:alert(1)) b c</p>",
        ),
        ("![plan](https://a.invalid/p.png)<img src=https://a.invalid/q.png>", "<p><i>[plan]</i></p>"),
        ("Use <name> and <script>x</script>", "<p>Use &lt;name&gt; and &lt;script&gt;x&lt;/script&gt;</p>"),
        ("<div class=quote id=main style=x>m<sup>2</sup></div></article>", "m<sup>2</sup>"),
        ("2*3*4 and ~~8~~ 9", "<p>2*3*4 and <s>8</s> 9</p>"),
        ("3. a\n7. b", '<ol><li value="3">a</li><li value="7">b</li></ol>'),
        ("1. a\n1. b", '<ol><li value="1">a</li><li>b</li></ol>'),
        ("**注意：**不得外借", "<p><strong>注意：</strong>不得外借</p>"),
        ("See [the form][form], m[i][j]", "<p>See the form, m[i][j]</p>"),
    ],
)
def test_markdown_is_rendered_faithfully_and_inert(markdown, shown):
    assert prose.rendered(markdown).replace("\n", "") == shown


def test_a_change_is_marked_by_character_in_chinese_and_never_hidden_by_rendering():
    assert words.compared("最多借三本", "最多借五本") == [
        ("<p>最多借<del>三</del>本</p>\n", "<p>最多借<ins>五</ins>本</p>\n")
    ]
    assert "<ins>**</ins>" in words.compared("Never run.", "**Never** run.")[0][1]
    assert "<ins>b</ins>" in words.compared("[Pay](https://a.invalid) now", "[Pay](https://b.invalid) soon")[1][1]


@pytest.mark.parametrize("path", ["a.docx", "a.TXT"])
def test_text_that_was_not_written_as_markdown_is_shown_as_it_is(path):
    lines = [
        "- 500 is the balance",
        "> 100 units",
        r"\\fs1\hr\_forms\.config",
        "*.tmp and *.bak, 5*w*h",
        "[name][date]",
    ]
    text = "\n\n".join([*lines, "type <s> &amp; __cause__", "try:\n    value = 1\n # remark"])
    shown = unescape(re.sub("<[^>]+>", "", str(prose.rendered(text, path)).replace("</p><p", "</p>\n\n<p")))
    assert shown == text


def test_a_converted_table_is_one_and_its_sheet_is_named_once():
    text = "# Fees\n\n## Late\n\n| Item | Fee |\n|---|---|\n| a\\|*b* | ~~8~~ 9 |"
    assert prose.rendered(text, "a.xlsx", ["Fees"]) == (
        '<p class="heading">Late</p><table tabindex="0"><tr><th>Item</th><th>Fee</th></tr>'
        "<tr><td>a|*b*</td><td><s>8</s> 9</td></tr></table>"
    )
