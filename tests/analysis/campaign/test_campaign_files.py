import numpy as np
import pytest
import typer

from mrdamper import InputError, read_campaign
from mrdamper.analysis.campaign.keys import KEYWORDS
from mrdamper.cli.main import build_app
from tests.analysis.campaign.dynos import save_run, stepped_sine, three_days

RUN = '[[runs]]\nfile = "a.csv"\n'


def campaign_of(folder, text, **options):
    (folder / "c.toml").write_text(text, encoding="utf-8")
    return read_campaign(folder / "c.toml", **options)


def save_volts(path, swapped=False, pauses=()):
    """±5 mm as ±0.5 V and ±200 N as ±2 V, under names that say nothing."""
    x, velocity = stepped_sine([(5, 2)], 100, cycles=12)
    time_s = np.arange(len(x)) / 100 + 20 * np.searchsorted(pauses, np.arange(len(x)), "right")
    channels = [x / 10, 2 * np.tanh(velocity / 5)][:: -1 if swapped else 1]
    np.savetxt(
        path, np.transpose([time_s, *channels]), "%.6f", ",", header="time (s),CH0,CH1", comments=""
    )


def test_every_reading_and_correction_flag_is_a_key():
    flags = typer.main.get_command(build_app()).commands["cycles"].params
    panels = ("Reading the file", "Correcting for the rig")
    spelled = {p.opts[0] for p in flags if getattr(p, "rich_help_panel", None) in panels}
    assert spelled == {"--" + key.replace("_", "-") for key in KEYWORDS}


def test_runs_take_their_own_keys_over_the_defaults(tmp_path):
    save_volts(tmp_path / "a.csv", pauses=[300])
    save_volts(tmp_path / "b [2].csv", swapped=True, pauses=[300])
    found = campaign_of(
        tmp_path,
        '[defaults]\ndisplacement = "CH0:10mm"\nforce = "CH1:100N"\ndrive_level = "0,1A"\n'
        f'{RUN}day = 2024-05-13\n[[runs]]\nfile = "b [2].csv"\ndisplacement = "CH1:10mm"\n'
        'force = "CH0:100N"\ndrive-level = ["0.5A", "2A"]\nto = 25\n',
    )
    for record in found.records:
        assert (record.displacement_mm.max(), record.force_n.max()) == pytest.approx((5, 200), 0.01)
    assert [[block.drive[0] for block in r.blocks()] for r in found.records] == [[0, 1], [0.5, 2]]
    assert ([len(record) for record in found.records], found.days) == (
        [600, 500],
        ["2024-05-13", None],
    )
    assert read_campaign(tmp_path / "c.toml", resample_hz=50).records[0].rate_hz == 50


def test_a_patterns_levels_go_to_its_files_only_if_each_is_one_block(tmp_path):
    text = '[[runs]]\nfile = "*.csv"\ndisplacement = "2:mm"\nforce = "3:N"\ndrive_level = "0,1.5A"'
    for name in "ba":
        save_volts(tmp_path / f"{name}.csv")
    found = campaign_of(tmp_path, text)
    assert [(run.name, r.drive[0]) for run, r in zip(found.runs, found.records, strict=True)] == [
        ("a.csv", 0),
        ("b.csv", 1.5),
    ]
    save_volts(tmp_path / "b.csv", pauses=[200, 400])
    with pytest.raises(InputError, match=r"run 1.*b\.csv.*`drive_level` has 2 levels"):
        campaign_of(tmp_path, text)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("version = 2\n" + RUN, "Upgrade"),
        ("version = 1", "no `runs`"),
        ('[[run]]\nfile = "a.csv"', "Did you mean `runs`"),
        ('[runs]\nfile = "a.csv"', "two brackets"),
        (RUN + "[[runs]]\nday = 1", "run 2 has no `file`"),
        (RUN + '[[runs]]\nfile = "b*.csv"', r"run 2 \(b\*.csv\), key `file`: no file matches"),
        (RUN + 'forse = "F"', r"run 1 \(a.csv\).*`forse`. Did you mean `force`"),
        (RUN + 'role = "check"', 'run 1.*`role`.*"validate"'),
        (RUN + 'rate = "500 Hz"', "run 1.*`rate`.*no unit"),
        (RUN + "resample = nan", "run 1.*`resample`"),
        (RUN + "segment = 4", "run 1.*`segment`"),
        (RUN + "moving_mass = -1", "run 1.*`moving_mass`"),
        (RUN + "force_delay = 100", "run 1.*`force_delay`"),
        (RUN + "drive_level = 0.5", "run 1.*`drive_level`"),
        (RUN + 'force = "Load:kN"', 'run 1.*`force = "Load:kN"` is not in the file'),
        (RUN + 'force = "force:furlong"', "run 1(?s:.*)`force"),
        (RUN + 'force = "?"', "run 1.*`force`.*filled in"),
        ("[defaults]\nrole = 3\n" + RUN, r"\[defaults\], key `role`"),
    ],
)
def test_an_error_names_the_run_and_the_key(tmp_path, text, said):
    save_run(tmp_path / "a.csv")
    with pytest.raises(InputError, match=said):
        campaign_of(tmp_path, text)


def test_one_unreadable_file_among_many_is_named_before_any_fitting(cli, tmp_path):
    sound = save_run(tmp_path / "run-000.csv").read_bytes()
    for number in range(1, 500):
        (tmp_path / f"run-{number:03}.csv").write_bytes(b"\0\1\2" if number == 47 else sound)
    (tmp_path / "c.toml").write_text('[[runs]]\nfile = "*.csv"')
    ran = cli("report", tmp_path / "c.toml", "--out", tmp_path / "r.html")
    assert (ran.code, ran.out, ran.err.count("run-0")) == (2, "", 1)
    assert "run-047.csv" in ran.err
    assert len(ran.err.splitlines()) == 2, "nothing was begun but the reading"


def test_a_validation_run_is_kept_out_of_a_pattern_and_left_out_if_it_is_fitted_too(tmp_path):
    for name, amplitude_mm in (("a", 5), ("b", 4)):
        save_run(tmp_path / f"{name}.csv", amplitude_mm)
    check = RUN + 'role = "validate"\n'
    found = campaign_of(tmp_path, '[[runs]]\nfile = "*.csv"\n' + check)
    assert [(run.name, run.role) for run in found.runs] == [("b.csv", "fit"), ("a.csv", "validate")]
    assert [w.code for w in campaign_of(tmp_path, RUN + check).warnings] == [
        "validation-also-fitted"
    ]
    assert not campaign_of(tmp_path, f"{RUN}to = 1\n{check}from = 1").warnings
    with pytest.raises(InputError, match="Every run is kept for validation"):
        campaign_of(tmp_path, check).fit("tanh")


def test_days_are_brought_to_the_first_ones_zeros(tmp_path):
    for record in read_campaign(three_days(tmp_path)).aligned():
        assert record.displacement_mm.mean() == pytest.approx(0, abs=0.1)
        assert record.force_n.mean() == pytest.approx(0, abs=3)


def test_no_result_replaces_a_run(cli, tmp_path):
    campaign, run = three_days(tmp_path), tmp_path / "friday.csv"
    before = run.read_bytes()
    assert cli("cycles", campaign, "--out", run, "--overwrite").code == 2
    assert run.read_bytes() == before


def test_a_draft_fills_in_what_it_can_and_marks_the_rest(cli, tmp_path):
    save_run(tmp_path / "day 2" / 'clean "1".csv', amperes=0.5)
    save_volts(tmp_path / "volts.csv", pauses=[200, 400])
    (tmp_path / "photo.bin").write_bytes(bytes(range(256)))
    drafted, path = (
        cli("campaign", tmp_path, "--validate", "v*", "--json").json,
        tmp_path / "campaign.toml",
    )
    assert [run["to_fill_in"] for run in drafted["runs"]] == [[], [], ["displacement", "force"]]
    assert "photo.bin" in drafted["warnings"][0]
    text = path.read_text("utf-8")
    assert '# drive_level = "?,?,?"' in text and "CH1, 600 values, from -2 to 2" in text
    with pytest.raises(InputError, match=r"run 2 \(volts.csv\), key `displacement`"):
        read_campaign(path)
    path.write_text(text.replace('"?"', '"CH0:10mm"', 1).replace('"?"', '"CH1:100N"', 1), "utf-8")
    filled = read_campaign(path)
    assert (len(filled.to_fit[0]), len(filled.to_validate[0])) == (500, 600)
    assert cli("campaign", tmp_path).code == 2
    assert "CH0:10mm" in path.read_text("utf-8")
