"""Command lines as any shell hands them over."""

from pathlib import Path

import pytest

from tests.cli.flags import FLAGS, line_with
from tests.io.samples import CLEAN_HEADER, lines, write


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
    assert [Path(line.split(":")[0]).name for line in ran.err.splitlines()[:2]] == [
        "sine1.csv",
        "sine2.csv",
    ]
    assert cli("convert", "rig [2]/c*.csv", "--out", "clean.csv").code == 0
    assert "2 files" in cli("identify", "rig [2]/sine?.csv").err
    assert cli("cycles", "rig [2]/sine*.csv", "--out", "rig [2]/sine1.csv", "--overwrite").code == 2
    assert cli("campaign", "rig [2]", "--validate", "c*.csv").code == 0
    assert Path("rig [2]/campaign.toml").read_text().count('\nrole = "validate"') == 1
