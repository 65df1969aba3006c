"""The page as a browser shows it."""

import io
import shutil

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright

from ogive import loss
from ogive.report.evidence import Evidence, Mistake
from ogive.report.page import in_frame, render_page
from ogive.workflow.metrics import measure

HOSTILE = "</title><script>alert(1)</script><img src=x onerror=alert(1)>\"'$\\frac{ 猫 {{ 7 }}"
PHONE = {"width": 360, "height": 740}


def run(classes, n=400, shift=0.0, skill=2.0, threshold=None, **results):
    """The results and the evidence of a made-up run."""
    rng = np.random.default_rng(0)
    n_outputs = 1 if len(classes) == 2 else len(classes)
    scores = skill * rng.standard_normal((n, n_outputs)) + shift
    probabilities = loss.probabilities(scores)
    labels = (probabilities.cumsum(axis=1) < rng.random((n, 1))).sum(axis=1)
    common = {
        "data": "customers.csv",
        "command": "ogive train customers.csv --target churn",
        "kind": "tables",
        "features": "linear",
        "model": "logistic regression",
        "classes": classes,
        "test": measure(scores, labels, classes, threshold),
        "skipped": [],
        "notices": [],
    }
    return common | results, Evidence(labels, probabilities)


def effect(column, values):
    return {
        "column": column,
        "of_class": column,
        "spread": 0.7,
        "values": values,
        "log_odds": [-0.5, 0.1, 0.9],
        "observed_rates": [0.4, 0.3, 0.2],
        "counts": [10, 20, 30],
        "opposite": True,
    }


def page_with_everything(name, n_classes=2):
    """A page with `name` wherever a user's text can stand."""
    classes = [f"{name}{k}" for k in range(n_classes)]
    results, evidence = run(
        classes,
        data=name,
        command=name,
        skipped=[{"source": name, "reason": name}],
        notices=[name],
        copies={"under_two_labels": [[name, name]], "in_test": []},
        columns=[{"name": name, "read_as": "number", "note": name}],
        effects=[effect(name, [1.0, 2.0, 5.0]), effect(name, [name, "b", "c"])],
        dominant={"column": name, "metric": "AUC", "score_with": 0.91, "score_without": 0.76},
        cross_validation={"Cs": [0.01, 0.1, 1, 10], "log_losses": [0.6, 0.5, 0.45, 0.5]},
    )
    thumbnail = io.BytesIO()
    Image.new("RGB", (40, 30), "teal").save(thumbnail, "JPEG")
    mistakes = [Mistake(name, classes[0], classes[1], 0.97, thumbnail.getvalue())]
    weights = np.random.default_rng(0).standard_normal(
        (1 if n_classes == 2 else n_classes, 8, 8, 3)
    )
    return render_page(
        results, Evidence(evidence.labels, evidence.probabilities, mistakes, weights)
    )


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "The report's tests need Chromium on PATH (Debian: apt-get install chromium)."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def tab(browser):
    """An offline tab, which fails the test if the page fetches, runs or complains of anything."""
    context = browser.new_context(offline=True)
    tab = context.new_page()
    events = []
    for event in ("request", "dialog", "pageerror", "console"):
        tab.on(event, lambda happened: events.append(happened))
    yield tab
    context.close()
    assert events == []


def test_the_verdict_comes_first_and_the_run_last(tab):
    tab.set_content(page_with_everything("name"))
    parts = tab.eval_on_selector_all("main > *", "parts => parts.map(part => part.id)")
    assert " ".join(parts) == (
        "verdict classes ranking thresholds fit mistakes weights effects skipped copies run"
    )
    for chart in ("roc", "precision-recall", "gains", "calibration", "cross-validation"):
        assert tab.locator(f"#{chart} svg").bounding_box()["width"] > 250
    assert tab.eval_on_selector_all("img", "all => all.map(img => img.naturalWidth)") == [40, 8]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "clearly better than always guessing"),
        ({"skill": 0.01}, "cannot be told apart from"),
        ({"shift": 1.5, "threshold": 1.0}, "worse than"),
        ({"shift": -4.0}, "ranks highest holds yes"),
        ({"shift": 4.0}, "ranks highest holds no"),
        ({"test": None}, "Too few rows"),
    ],
)
def test_the_verdict_is_in_plain_words(tab, options, words):
    tab.set_content(render_page(*run(["no", "yes"], **options)))
    assert words in tab.inner_text("#verdict")


def test_the_chosen_threshold_is_marked_and_agrees_with_the_confusion_matrix(tab):
    results, evidence = run(["no", "yes"], threshold=0.35)
    (_, false_alarms), (missed, found) = results["test"]["confusion"]
    tab.set_content(render_page(results, evidence))
    cells = tab.inner_text(".chosen").split()
    assert cells[:4] == ["0.35", str(false_alarms + found), str(false_alarms), str(missed)]


@pytest.mark.parametrize("n_classes", [2, 20])
def test_names_stay_text(tab, n_classes):
    tab.set_content(page_with_everything(HOSTILE, n_classes))
    assert tab.locator("script, [onerror]").count() == 0
    assert tab.title().startswith(HOSTILE)
    for part in ("verdict", "classes", "ranking", "mistakes", "weights", "effects", "skipped"):
        assert HOSTILE in tab.inner_text(f"#{part}")


@pytest.mark.parametrize("n_classes", [2, 12, 100])
def test_nothing_sticks_out_on_a_phone(tab, n_classes):
    tab.set_viewport_size(PHONE)
    tab.set_content(page_with_everything("unbroken" * 8, n_classes))
    assert tab.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_it_prints_on_a_few_pages(tab):
    tab.set_content(page_with_everything("name", 100))
    assert 2 <= tab.pdf(format="A4").count(b"/Type /Page\n") <= 5


def test_the_notebook_view_shows_the_page_in_a_frame(tab):
    results, _ = run(["no", HOSTILE], loss_curve=[0.7, 0.5, 0.4])
    tab.set_content(in_frame(render_page(results, Evidence())))
    frame = tab.frame_locator("iframe")
    assert HOSTILE in frame.locator("#confusion").inner_text()
    assert frame.locator("#cost svg").is_visible()


@pytest.mark.parametrize(("n_classes", "n"), [(2, 1_000_000), (100, 20_000)])
def test_the_page_stays_small(n_classes, n):
    skipped = [{"source": f"line {row}", "reason": "no target"} for row in range(100_000)]
    classes = [f"class {k}" for k in range(n_classes)]
    results, evidence = run(classes, n, skipped=skipped, loss_curve=1 / np.arange(1.0, 1e5))
    results["loss_curve"] = results["loss_curve"].tolist()
    assert len(render_page(results, evidence)) < 200_000


def test_a_test_set_of_one_class_and_a_name_that_is_no_text_still_give_a_page():
    page = render_page(*run(["no", "yes"], n=3, shift=50.0, data="caf\udce9.csv"))
    assert b"Right on 100% of 3 rows" in page.encode()


def test_the_same_run_gives_the_same_page():
    assert page_with_everything("name") == page_with_everything("name")


def test_an_opposition_on_one_stretch_names_its_ends(tab):
    partly = effect("charge", [20.0, 75.0, 109.5]) | {"opposite_between": [1, 2]}
    tab.set_content(render_page(*run(["no", "yes"], effects=[partly])))
    assert tab.inner_text("#effects .caution").startswith("From 75 to 109.5, the effect and")
