"""The report in a real browser. Skipped where there is no Chromium."""

import random
import shutil

import pytest
from playwright.sync_api import sync_playwright

HOSTILE = "</td><script>document.title='ran'</script><img src=x onerror=\"document.title='ran'\"> $x_{"
ROWS = [
    {"id": "hit", "text": "a plain text", "votes": ["pos"] * 10},
    {"id": "miss", "text": HOSTILE, "votes": [HOSTILE] * 9 + ["pos"]},
    {"id": "near", "text": "long" * 200, "votes": ["pos", "pos", HOSTILE]},
]


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if program is None:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--host-resolver-rules=MAP * ~NOTFOUND"])


@pytest.fixture
def report(cli, write, tmp_path):
    records = {row["id"]: {"predicted_probabilities": [0.9, 0.1], "classes": ["pos", HOSTILE]} for row in ROWS}
    cli(
        "evaluate",
        write("v.jsonl", ROWS),
        "--predictions",
        write("p.json", {HOSTILE: records}),
        "--report",
        tmp_path / "r.html",
    )
    return tmp_path / "r.html"


def opened(browser, path, width=1200):
    page, problems = browser.new_page(viewport={"width": width, "height": 800}, offline=True), []
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", problems.append)
    page.on("request", lambda request: request.url.startswith(("data:", path.as_uri())) or problems.append(request.url))
    page.goto(path.as_uri())
    assert problems == []
    return page


def ids(page):
    return page.locator("#items tbody tr:visible .id").all_inner_texts()


def test_the_page_works_offline_and_shows_texts_as_text(browser, report):
    page = opened(browser, report)
    assert page.title().startswith("Predictions against people")
    assert page.locator("#items .text").first.inner_text() == HOSTILE
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True, True]
    assert "estimated human" in page.locator(".scores").inner_text()


def test_items_come_worst_first_and_can_be_sorted_and_searched(browser, report):
    page = opened(browser, report)
    assert ids(page) == ["miss", "near", "hit"]
    page.locator("#items th", has_text="votes").click()
    assert ids(page) == ["near", "miss", "hit"]
    page.fill("#search", "PLAIN")
    assert (ids(page), page.inner_text("#found")) == (["hit"], "1 of 3")


def test_a_narrow_screen_needs_no_sideways_scrolling(browser, report):
    assert opened(browser, report, width=360).evaluate("document.documentElement.scrollWidth") == 360


def test_the_inspection_page_lists_annotators_and_disputes(browser, cli, write, tmp_path):
    rows = [row | {"annotators": [HOSTILE, *range(len(row["votes"]) - 1)]} for row in ROWS]
    cli("inspect", write("v.jsonl", rows), "--report", tmp_path / "r.html")
    page = opened(browser, tmp_path / "r.html")
    assert ids(page) == ["near", "miss", "hit"]
    assert HOSTILE in page.locator("table.sortable").first.inner_text()


@pytest.mark.parametrize("command", ["inspect", "evaluate"])
def test_a_page_about_much_stays_short(browser, cli, write, tmp_path, command):
    rng = random.Random(0)
    rows = [
        {"id": at // 3, "text": f"text {at // 3} " * 30, "annotator": at % 5000, "label": f"class {rng.randrange(100)}"}
        | {"source": f"source {at // 3 % 1000}"}
        for at in range(6000)
    ]
    by = ["--by", "source"] if command == "evaluate" else []
    cli(command, write("v.jsonl", rows), *by, "--report", tmp_path / "r.html")
    for width in (1200, 360):
        page = opened(browser, tmp_path / "r.html", width)
        assert page.evaluate("document.documentElement.scrollHeight") < 6500
        assert page.evaluate("document.documentElement.scrollWidth") == width
    assert len(ids(page)) == 50
    page.click("#more")
    assert len(ids(page)) == 250
