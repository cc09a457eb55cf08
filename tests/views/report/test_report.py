import base64
import re
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest

from mrdamper import EstimatorSettings, Gap, InputError, load_model, read_record, write_report
from mrdamper.analysis.bayes.adaptive import AdaptiveSampler
from tests.analysis.campaign.dynos import three_days
from tests.needs import ROOT, need
from tests.records.dampers import lagging_damper, record_of, save_csv, sine_mm, switched_damper
from tests.views.monitor.browsing import CHROMIUM, chromium

MARKUP = '<script>alert(1)</script> & {{ 7 * 7 }} $\\frac$ "><img src=x>'
IS_ANY_CLIPPED = "all => all.some(e => e.scrollWidth > e.clientWidth)"


class Page(HTMLParser):
    """A report as a browser would take it apart."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.addresses, self.text, self.headings = [], [], "", []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        self.text += text.replace("\u00a0", " ")
        if self.tags[-1:] == ["h2"] and text.strip():
            self.headings.append(text)

    @property
    def drawings(self):
        prefix = "data:image/svg+xml;base64,"
        assert all(address.startswith(prefix) for address in self.addresses)
        return [base64.b64decode(address[len(prefix) :]).decode() for address in self.addresses]


def stepped_damper():
    """At ±4 mm and 2 Hz it reaches 150 N at 0 V and 600 N at 2 V; its coil lags by 8 and 25 ms."""
    volts = np.repeat([0.0, 2.0, 0.0, 2.0], 1030)
    return lagging_damper(sine_mm(8.24, 4, 2), volts, 0.008, 0.025, noise_n=0.3)


def numbers(conclusions, topic):
    (text,) = [finding["text"] for finding in conclusions if finding["topic"] == topic]
    return [float(number) for number in re.findall(r"\d+(?:\.\d+)?", text)]


@pytest.mark.slow
def test_the_page_opens_with_true_conclusions_and_needs_nothing_beside_it(cli, tmp_path):
    file, out = save_csv(tmp_path / "run.csv", stepped_damper()), tmp_path / "report.html"
    flags = "--model", "dahl", "--figures", tmp_path / "figures", "--json"
    conclusions = cli("report", file, "--out", out, *flags).json["conclusions"]
    assert numbers(conclusions, "Dynamic range") == pytest.approx([0, 2, 150, 600, 4, 4, 2], 0.02)
    assert numbers(conclusions, "Response time") == pytest.approx([63, 8, 0, 2, 25, 2, 0], 0.1)
    page = Page(out)
    assert [heading for heading in page.headings if heading != "Warnings"] == [
        "Test matrix",
        "Model: dahl",
        "Next test",
        "Conclusions",
        "Loops, energy and dynamic range",
        "Response time",
        "The recommended model",
        "Methods side by side",
        "θ histories and residual checks",
        "Records, and how they were read",
    ]
    assert all(finding["text"] in page.text for finding in conclusions)
    assert "The test repeats one motion" in page.text
    assert str(tmp_path) not in page.text
    assert not {"script", "link", "iframe"} & set(page.tags)
    for suffix, magic in {"png": b"\x89PNG", "svg": b"<?xml", "pdf": b"%PDF"}.items():
        saved = list(tmp_path.glob(f"figures/*.{suffix}"))
        assert len(saved) == page.tags.count("figure") == 7
        assert all(path.read_bytes().startswith(magic) for path in saved)


@pytest.fixture(scope="module")
def sheet(tmp_path_factory):
    """The data sheet of three days, of which the last validates a damper 15% stronger."""
    folder = tmp_path_factory.mktemp("sheet")
    report = write_report(folder / "sheet.html", three_days(folder), models=["bingham", "tanh"])
    return folder / "sheet.html", report


def test_the_first_page_has_the_damper_the_matrix_the_model_and_the_next_test(sheet):
    path, report = sheet
    text = Page(path).text
    front = text[text.index("Data sheet") : text.index("Conclusions")]
    assert all(words in front for words in ("Damper 7", "A-113", "Model: tanh", "Next test"))
    # 100 N and 400 N/A of friction, and 2 N s/mm at 62.8 mm/s.
    row = front[front.index("±5 mm, 2 Hz") :].splitlines()[:3]
    forces_n = [float(number) for number in re.findall(r"[+−](\d{3})", " ".join(row))]
    assert forces_n == pytest.approx([226, 226, 626, 626], rel=0.01)
    assert "friday.csv, never learnt from13" in front
    assert "Held out: fitted to the first 50%" in front and "Final model: fitted to all" in front
    assert report.next_test.drive == 0.5
    assert str(path.parent) not in text


def test_with_a_system_the_next_test_is_what_it_asks_of_this_damper(cli, tmp_path):
    file, frame = (
        save_csv(tmp_path / "run.csv", stepped_damper()),
        ROOT / "examples/three-storey.toml",
    )
    flags = "--out", tmp_path / "sheet.html", "--save-model", tmp_path / "model.json", "--json"
    found = cli("report", file, "--model", "dahl", "--system", frame, *flags).json["next_test"]
    flags = "--damper", tmp_path / "model.json", "--json"
    cases = cli("simulate", frame, *flags).json["cases"].values()
    for key, peak in ("amplitude_mm", "peak_stroke_mm"), ("peak_velocity_mm_s",) * 2:
        assert 1 <= found[key] / max(case[peak] for case in cases) < 1.1
    assert found["peak_velocity_mm_s"] > 2 * np.pi * 4 * 2
    assert str(ROOT) not in Page(tmp_path / "sheet.html").text


@pytest.mark.slow
def test_it_fits_a_phone_and_its_first_page_one_sheet_of_paper(sheet):
    need(CHROMIUM, "Chromium")
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 390, "height": 800})
        page.goto(sheet[0].as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        assert not page.locator(".table, th, td").evaluate_all(IS_ANY_CLIPPED)
        scales = page.evaluate("[...document.images].map(e => e.width / e.naturalWidth)")
        assert min(scales) > 0.85, "no figure's text is shrunk"
        # Letter is the shorter paper, and A4 the narrower.
        page.emulate_media(media="print")
        page.set_viewport_size({"width": round((210 - 28) / 25.4 * 96), "height": 800})
        assert page.locator(".front").bounding_box()["height"] < (279 - 28) / 25.4 * 96


def test_the_page_gives_no_advice_on_flags_and_never_calls_a_warned_test_sound(tmp_path):
    rest = np.zeros(3000)
    sine = stepped_damper().cut(0, 1030)
    waited = record_of(np.append(rest, sine.displacement_mm), np.append(rest + 40, sine.force_n))
    paused = replace(waited, gaps=(Gap(3500, 80.0),))
    path = save_csv(tmp_path / "run.csv", paused)
    report = write_report(tmp_path / "r.html", read_record(path, drive_level="1V"), models=["dahl"])
    assert {"gaps", "still-training-part"} <= {warning.code for warning in report.warnings}
    assert any("--" in warning for warning in report.warnings), "the writer is still advised"
    text = Page(tmp_path / "r.html").text
    assert not re.search(r"--[a-z]|`|nothing wrong|\de[+-]\d", text[text.index("Data sheet") :])
    assert all(words in text for words in ("hardly moves", "0 to 88.1", "frequency 2 Hz"))


def test_constraints_reach_the_model_that_is_saved(cli, tmp_path):
    arguments = "report", three_days(tmp_path), "--out", tmp_path / "r.html", "--model", "tanh"
    constraints = "--fix", "stiffness=0.25", "--bound", "damping=2.5:3"
    assert cli(*arguments, *constraints, "--save-model", tmp_path / "m.json").code == 0
    values = load_model(tmp_path / "m.json").parameters
    assert (values["stiffness"], values["damping"]) == pytest.approx((0.25, 2.5), rel=1e-3)
    refused = cli(*arguments, "--fix", "stifness=1")
    assert (refused.code, "stifness" in refused.err) == (2, True)


def test_markup_stays_text(tmp_path):
    origin = "<b>a&$x_$.csv"
    first = replace(stepped_damper().cut(0, 1030), drive=None, origin=origin)
    records = [replace(first, notes=(f"note {MARKUP}",), warnings=(f"doubt {MARKUP}",)), first]
    out = tmp_path / "report.html"
    write_report(out, records, title=f"title {MARKUP}", note=f"mine {MARKUP}", models=[])
    page = Page(out)
    assert all(f"{kind} {MARKUP}" in page.text for kind in ("title", "mine", "note", "doubt"))
    assert page.text.index("doubt") < page.text.index("Test matrix")
    assert origin in page.text
    assert not {"script", "b"} & set(page.tags)
    for drawing in page.drawings:
        assert not ElementTree.fromstring(drawing).findall(".//{*}b")


@pytest.mark.slow
def test_a_posterior_and_the_physical_quantities_are_shown_if_asked_for(tmp_path):
    report = write_report(
        tmp_path / "report.html",
        switched_damper().cut(0, 1200),
        models=["dahl"],
        settings=EstimatorSettings(regressor="physical"),
        bayes=AdaptiveSampler(effective_samples=200, chains=60),
    )
    page = Page(tmp_path / "report.html")
    assert f"holds {report.comparison.posterior.holdout_coverage_90:.0%} of" in page.text
    assert "Posterior" in page.headings
    assert any("less the ensemble (N)" in drawing for drawing in page.drawings)
    assert "yield force by drive" in page.text
    assert "repeats one motion" not in page.text


def test_a_record_too_short_to_learn_from_still_shows_its_loops(tmp_path):
    x = sine_mm(0.11, 2, 30)
    report = write_report(tmp_path / "report.html", record_of(x, 100 * np.gradient(x)))
    assert report.comparison is None
    assert "No method could be tried" in report.warnings[-1]
    assert Page(tmp_path / "report.html").headings[-2].startswith("Loops")


@pytest.mark.parametrize(
    ("name", "asked", "said"),
    [
        ("report.pdf", {}, "html"),
        ("missing/report.html", {}, "does not exist"),
        ("old.html", {"models": ["wen"]}, "no model"),
        ("old.html", {"holdout": 2}, "holdout"),
        ("old.html", {"figures": "old.html"}, "cannot be used as a folder"),
        ("old.html", {"records": record_of(np.zeros(500), np.zeros(500))}, "never changes"),
    ],
)
def test_a_refusal_leaves_the_old_report(tmp_path, monkeypatch, name, asked, said):
    monkeypatch.chdir(tmp_path)
    kept = "<!DOCTYPE html><p>Written on 2024-05-13 by mrdamper 0.1.0."
    (old := tmp_path / "old.html").write_text(kept)
    with pytest.raises(InputError, match=said):
        write_report(name, overwrite=True, **{"records": record_of(sine_mm(), sine_mm()), **asked})
    assert ([*tmp_path.iterdir()], old.read_text()) == ([old], kept)
