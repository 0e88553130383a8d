import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

FLAGS = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"
MARKUP = "<img src=x onerror=alert(1)><b id=injected>"

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=[*FLAGS.split(), "--disable-sync"])


@pytest.fixture
def page(browser, host):
    page, trouble = browser.new_page(), []
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("request", lambda request: request.url.startswith(host.url) or trouble.append(request.url))
    page.goto(f"{host.url}#token={host.token}")
    expect(page.get_by_role("navigation")).to_be_visible()
    yield page
    page.close()
    assert trouble == []


def test_watching_a_job_move(page, host):
    work, out = (page.locator(f"[data-element={name}]") for name in ("work", "out"))
    assert host.token not in page.url
    page.get_by_role("button", name="Pause flow").click()
    expect(out).to_have_attribute("data-health", "paused")
    job = host.client.submit()
    expect(work).to_contain_text("1 waiting")
    page.get_by_role("link", name="Elements").click()
    page.get_by_role("button", name="Resume work").click()
    expect(out).to_contain_text("1 waiting")
    expect(work).not_to_contain_text("waiting")
    page.get_by_role("button", name="Resume flow").click()
    expect(out).not_to_contain_text("waiting")
    assert host.client.wait(job, 30)["outcome"] == "success"


def test_opening_a_failure_and_retrying_it_by_keyboard(page, host):
    job = host.client.submit({"flaky": True, "customer": "Müller"}, file=host.project.write("given/R-7.xml", "<r/>"))
    host.client.wait(job, 30)
    page.keyboard.press("/")
    expect(page.get_by_role("searchbox")).to_be_visible()
    page.keyboard.press("/")
    page.keyboard.type("Müller\n")
    expect(page.locator("[data-row]")).to_have_count(1)
    page.get_by_role("link", name="Failed").press("Enter")
    expect(page.get_by_role("heading", name="Failed jobs")).to_be_visible()
    page.locator("main").press("j")
    page.keyboard.press("Enter")
    expect(page.locator("#error")).to_contain_text("ValueError: the printer is on fire")
    expect(page.locator(".log")).to_contain_text("hello")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download R-7.xml").press("Enter")
    assert (download.value.suggested_filename, download.value.path().read_text()) == ("R-7.xml", "<r/>")
    page.get_by_role("button", name="Retry").press("Enter")
    expect(page.locator("#status")).to_have_text("done")
    assert host.project.read("out/R-7.xml") == "<r/>"


def test_bulk_changes_and_a_selection_that_outlasts_refreshes(page, host):
    first, second = host.client.submit_many([{"flaky": True, "batch": "b-9"}] * 2)
    page.goto(f"{host.url}#/jobs?status=failed&search=b-9")
    page.get_by_label(f"Select job {first}", exact=True).check()
    page.get_by_label("Since").fill("half typed")
    third = host.client.submit({"flaky": True, "batch": "b-9"})
    expect(page.locator("[data-row]")).to_have_count(3)
    expect(page.get_by_label("Since")).to_have_value("half typed")
    page.get_by_role("button", name="Cancel selected").click()
    expect(page.get_by_role("dialog")).to_contain_text("pruned with their files")
    page.get_by_role("button", name="Confirm").click()
    expect(page.locator("[data-row]")).to_have_count(2)
    page.get_by_role("button", name="Retry all that match").click()
    page.get_by_role("button", name="Confirm").click()
    expect(page.get_by_text("No job matches.")).to_be_visible()
    assert [host.client.wait(each, 30)["outcome"] for each in (first, second, third)] == [
        "failed",
        "success",
        "success",
    ]


def test_names_logs_and_variables_stay_text(page, host):
    job = host.client.submit({"say": MARKUP, "bad": MARKUP, MARKUP: 1}, file=host.project.write(f"given/{MARKUP}", "x"))
    host.client.wait(job, 30)
    for address in (f"job?id={job}", "jobs", "overview", f"flow?name={MARKUP}"):
        page.goto(f"{host.url}#/{address}")
        page.reload()
        expect(page.locator("main")).to_contain_text(MARKUP)
        assert page.locator("main img, #injected").count() == 0
    host.client.cancel(job, status="failed")


def test_upcoming_starts_and_a_monitors_calendar(page, host):
    page.get_by_role("link", name="Schedule").click()
    expect(page.get_by_role("cell", name="-02-29 00:00")).to_have_count(5)
    expect(page.get_by_role("link", name="Calendar")).to_be_visible()
    page.goto(f"{host.url}#/calendar?flow=project&element=gated&year=2027")
    expect(page.locator("td[data-kind=allowed]")).to_have_count(52)
    expect(page.locator("td[data-kind=allowed]").first).to_have_attribute("title", "2027-01-04: allowed")


def test_signing_in(page, host):
    page.goto(f"{host.url}#token=wrong")
    page.get_by_label("Token").fill(host.token)
    expect(page.get_by_role("navigation")).to_be_hidden()
    page.keyboard.press("Enter")
    expect(page.get_by_role("navigation")).to_be_visible()
