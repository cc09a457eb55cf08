"""Command lines as any shell hands them over."""

import re
from pathlib import Path

import pytest

from mrdamper.messages import Option
from tests.cli.flags import FLAGS, line_with
from tests.io.samples import CLEAN_HEADER, lines, write
from tests.needs import ROOT


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_an_option_with_one_value_is_given_once(cli):
    single = [flag for flag in FLAGS if flag.spelling[0] == "-" and flag.takes_one_value]
    for flag in {flag.spelling: flag for flag in single}.values():
        ran = cli(*line_with({flag: 1}), f"{flag.spelling}=2")
        assert (ran.code, f"{flag.spelling} takes one value" in ran.err) == (2, True), flag


def test_wildcards_are_expanded_in_files_to_read_and_nowhere_else(cli):
    Path("rig [2]").mkdir()
    for name in ("sine2.csv", "sine1.csv", "chirp.csv"):
        write(Path("rig [2]"), CLEAN_HEADER, lines(), name=name)
    ran = cli("cycles", "rig [2]/sine*.csv", "--json", "--json")
    assert [Path(line.split(":")[0]).name for line in ran.err.strip().splitlines()[:2]] == [
        "sine1.csv",
        "sine2.csv",
    ]
    assert cli("convert", "rig [2]/c*.csv", "--out", "clean.csv").code == 0
    assert "2 files" in cli("identify", "rig [2]/sine?.csv").err
    assert cli("cycles", "rig [2]/sine*.csv", "--out", "rig [2]/sine1.csv", "--overwrite").code == 2
    assert cli("campaign", "rig [2]", "--validate", "c*.csv").code == 0
    assert Path("rig [2]/campaign.toml").read_text().count('\nrole = "validate"') == 1


def test_advice_that_is_for_another_command_names_that(cli):
    path = write(Path(), "time (s),displacement (mm),CH2", lines())
    flags = "--seconds", 1, "--out", "run.mrd", "--regressor", "physical"
    assert "--force to `mrdamper convert`" in cli("record", *flags, "--constants-from", path).err
    assert "`mrdamper" not in cli("identify", path).err


def test_every_option_in_any_message_is_a_flag_of_some_command():
    sources = (path.read_text("utf-8") for path in (ROOT / "host").rglob("*.py"))
    named = {
        name for text in sources for name in re.findall(r"\boption\(['\"](\w+)['\"][,)]", text)
    }
    # The readers of ground motions, forces and measurements give these two their own names.
    spelt = {str(Option(name)) for name in named - {"unit", "column"}}
    assert spelt <= {flag.spelling for flag in FLAGS}
