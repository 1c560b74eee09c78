"""The server, as a browser and as other programs' readers see it."""

import json
import os
import shutil
from urllib.error import HTTPError
from urllib.request import urlopen

import graphburn
import jsonschema
import openapi_spec_validator
import pandas as pd
import pytest
from conftest import serving, teams
from playwright.sync_api import expect, sync_playwright
from prometheus_client.openmetrics.parser import text_string_to_metric_families

HOSTILE = "<img src=x onerror=alert({0})><b>&amp;{0}".format
PHONE = {"width": 360, "height": 740}
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    facts = teams(HOSTILE).replace("next", "</script><i>next")
    names = pd.DataFrame({"id": [HOSTILE(3)], "name": ["<u>Three</u>"]})
    out = tmp_path_factory.mktemp("runs") / "<em>teams"
    settings = {"model.dim": 16, "model.layers": 2, "train.steps": 20}
    return graphburn.train(
        "paths.toml", {"facts": facts, "names": names}, out=out, settings=settings
    )


@pytest.fixture(scope="module")
def address(model):
    with serving(model.run) as address:
        yield address


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


@pytest.fixture
def page(browser):
    """A phone's page, which must raise no error, open no dialog and ask no other host."""
    page = browser.new_page(viewport=PHONE, has_touch=True)
    faults = []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog.message))
    page.on("request", lambda own: own.url.startswith("http://127.0.0.1:") or faults.append(own))
    yield page
    assert page.locator("main :is(img, b, i, u, em, script)").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    assert not faults
    page.close()


def test_by_keyboard_from_a_name_to_explained_answers_and_their_address(page, address, model):
    page.goto(address)
    expect(page.get_by_role("heading", level=1)).to_have_text("<em>teams")
    for typed, option in [("thr", "<u>Three</u>"), ("NEX", "</script><i>next")]:
        page.keyboard.press("Tab")
        page.keyboard.type(typed)
        expect(page.get_by_role("option")).to_have_count(1)
        expect(page.get_by_role("option")).to_contain_text(option)
        page.keyboard.press("ArrowDown")
        page.keyboard.press("Enter")
    page.keyboard.press("Enter")

    question = {"head": HOSTILE(3), "relation": "</script><i>next"}
    expected = model.predict(**question, include_known=True, explain=True).to_pylist()
    known = {HOSTILE(number) for number in (8, 9, 6)}
    assert known & {row["tail"] for row in expected}
    for _ in ["as asked", "from its address"]:
        expect(page.get_by_role("status")).to_have_text("10 answers.")
        rows = page.locator("#answers tr:has(td):not(.reasons)").all()
        for row, reasons, own in zip(rows, page.locator(".reasons").all(), expected, strict=True):
            expect(row).to_contain_text(own["tail_name"])
            assert float(row.locator("td").last.inner_text()) == pytest.approx(
                own["score"], abs=1e-4
            )
            assert row.locator(".known").count() == (own["tail"] in known)
            assert reasons.locator(".edge").count() == sum(len(p["triples"]) for p in own["paths"])
            for path in reasons.locator(".path").all():
                expect(path.locator(".node").first).to_have_text("<u>Three</u>")
                expect(path.locator(".node").last).to_have_text(own["tail_name"])
        page.goto(page.url)


def test_by_touch_with_an_unknown_label_and_the_runs_metrics(page, address, model):
    page.goto(address + "/?tail=<b>nobody&relation=mate")
    expect(page.get_by_role("status")).to_contain_text("unknown entity `<b>nobody`")
    page.get_by_role("combobox", name="tail").fill("alert(41)")
    page.get_by_role("option").tap()
    page.get_by_label("Only what is not known").tap()
    page.get_by_role("button").tap()
    best = model.predict(tail=HOSTILE(41), relation="mate")["head_name"][0].as_py()
    expect(page.locator("#answers tr").nth(1)).to_contain_text(best)
    assert page.locator(".known").count() == 0
    page.go_back()
    expect(page.get_by_role("combobox", name="tail")).to_have_value("<b>nobody")

    test = model.training["test"]
    figures = [test["mrr"], test["baselines"]["frequent_answers"]["mrr"]]
    cells = page.locator("#metrics tr").nth(1).locator("td")
    expect(cells).to_have_text(["MRR", *(f"{figure:.4f}" for figure in figures)])


@pytest.mark.parametrize(
    ("preset", "column"), [("gcn", "prediction"), ("gcn-link", "target"), ("recommend", "item")]
)
def test_other_tasks_have_their_own_form_and_a_browser_can_give_the_token(browser, preset, column):
    model = graphburn.train(preset, out="run", settings={"train.steps": 2})
    token = "0123456789abcdef"
    with serving("run", env=os.environ | {"GRAPHBURN_TOKEN": token}) as address:
        page = browser.new_page(http_credentials={"username": "any", "password": token})
        page.goto(address)
        field = page.get_by_role("combobox").first
        field.click()
        page.get_by_role("option").first.click()
        page.get_by_role("button").click()
        rows = model.predict(head=field.input_value(), include_known=True)
        expect(page.locator("#answers")).to_contain_text(rows[column][0].as_py())
        page.close()


def test_requests_and_replies_are_as_openapi_describes_them(address):
    api = json.load(urlopen(address + "/openapi.json"))
    openapi_spec_validator.validate(api)

    def validate(value, part):
        schema = part["content"]["application/json"]["schema"]
        jsonschema.validate(value, schema | {"components": api["components"]})

    predict = api["paths"]["/predict"]["post"]
    good = {"head": HOSTILE(3), "relation": "mate", "explain": True, "candidates": [HOSTILE(1)]}
    bad = {"head": "nobody", "relation": "mate", "candidates": "all"}
    for body, status in [(good, "200"), ([good, bad], "200"), (bad, "4XX")]:
        validate(body, predict["requestBody"])
        try:
            reply = urlopen(address + "/predict", json.dumps(body).encode())
        except HTTPError as error:
            reply = error
        validate(json.load(reply), predict["responses"][status])
    with pytest.raises(jsonschema.ValidationError):
        validate({"queries": "a.csv"}, predict["requestBody"])


def test_prometheus_reads_the_metrics(address):
    def count():
        families = text_string_to_metric_families(urlopen(address + "/metrics").read().decode())
        samples = {sample.name: sample.value for family in families for sample in family.samples}
        return samples["graphburn_batch_questions_sum"]

    before = count()
    urlopen(
        address + "/predict", json.dumps(3 * [{"head": HOSTILE(3), "relation": "mate"}]).encode()
    )
    assert count() == before + 3
