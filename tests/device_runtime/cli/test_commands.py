import json
import re
import shutil
import subprocess
import sys

import pytest
from PIL import Image

from device_runtime.system.files import data_dir
from tests.support.bundles import UNSEEN_RATES, repack
from tests.support.commands import json_of, refusal, smearkit, succeeds
from tests.support.drawn_data import field_jpeg, write_cells, write_coco
from toolkit.cli import COMMANDS


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command):
    assert "Usage:" in succeeds(command, "--help")


def test_the_demo_is_labelled_as_drawn_and_finds_its_parasites(tmp_path):
    output = succeeds("demo", "--fields", 4, "--report", tmp_path / "demo.html")
    assert "Drawn slide" in output
    assert "Drawn slide" in (tmp_path / "demo.html").read_text("utf-8")
    assert int(re.search(r"Flagged by the model: *(\d+)", output)[1]) >= 7


def test_screen_gives_the_same_json_on_any_number_of_threads(slide_folder):
    result = json_of("screen", slide_folder, "--threads", 1)
    assert result == json_of("screen", slide_folder, "--threads", 3)
    cells = [cell for field in result["fields"] for cell in field["cells"]]
    slide = result["slide"]
    assert (slide["outcome"], slide["cells"]) == ("parasites_suspected", len(cells))
    assert slide["flagged"] == sum(cell["parasitized"] for cell in cells)
    assert slide["interval_percent"][0] < 6 < slide["interval_percent"][1]


def test_bad_and_repeated_pictures_add_nothing(slide_folder, tmp_path):
    folder = shutil.copytree(slide_folder, tmp_path / "lame é")
    shutil.copy(folder / "f0.jpg", folder / "g copy.JPEG")
    with Image.open(folder / "f1.jpg") as image:
        image.save(folder / "h.png")
    (folder / "i.jpg").write_bytes((folder / "f0.jpg").read_bytes()[:5000])
    Image.new("RGB", (400, 300), "pink").save(folder / "j.png")
    result = json_of("screen", folder, folder / "f2.jpg")
    assert result["slide"] == json_of("screen", slide_folder)["slide"]
    causes = (
        "same picture as f0",
        "same picture as f1",
        "truncated",
        "blank",
        "same picture as f2",
    )
    for field, cause in zip(result["fields"][3:], causes, strict=True):
        counted = [cell for cell in field["cells"] if not cell["repeat"]]
        assert (field["accepted"], counted, cause in field["reason"]) == (False, [], True)


def test_the_report_is_self_contained_ordered_and_escapes_names(slide_folder, tmp_path):
    picture = shutil.copy(slide_folder / "f0.jpg", tmp_path / "<script>x.jpg")
    succeeds(
        "screen", "--one-slide", picture, slide_folder / "f1.jpg", "--report", tmp_path / "r.html"
    )
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "<script>" not in page
    assert set(re.findall(r'(?:src|href)="(.{5})', page)) == {"data:"}
    scores = re.findall(r"Score ([0-9.]+)", page)
    assert len(scores) > 4
    assert scores == sorted(scores, reverse=True)
    assert "must end in .html" in refusal("screen", "--report", picture, slide_folder)


def test_unusable_input_exits_2_with_one_line(tmp_path):
    (tmp_path / "x.jpg").write_text("no picture")
    finished = subprocess.run(
        [sys.executable, "-m", "toolkit", "screen", tmp_path], capture_output=True, text=True
    )
    assert (finished.returncode, finished.stdout) == (2, "")
    assert re.fullmatch(r"smearkit: .*x\.jpg: not a JPEG.*\n", finished.stderr)


def test_classify_searches_in_depth_and_names_what_it_cannot_score(tmp_path):
    write_cells(tmp_path, patients=2)
    (tmp_path / "broken.png").write_text("no picture")
    result = json_of("classify", tmp_path)
    assert (
        sum(cell["parasitized"] == ("Parasitized" in cell["file"]) for cell in result["cells"])
        >= 15
    )
    assert [entry["file"] for entry in result["rejected"]] == [str(tmp_path / "broken.png")]


def test_evaluate_scores_labelled_fields(tmp_path):
    figures = json_of("evaluate", write_coco(tmp_path / "lab"))["laboratories"]["lab"]
    assert figures["cell_recall"] > 0.95
    assert figures["sensitivity"] > 0.8
    assert figures["false_flags"] == 0


@pytest.fixture
def negative_slides(tmp_path):
    for seed in range(8):
        (tmp_path / f"negative/{seed % 2}").mkdir(parents=True, exist_ok=True)
        (tmp_path / f"negative/{seed % 2}/{seed}.jpg").write_bytes(
            field_jpeg(seed, size=(900, 700))
        )
    return tmp_path / "negative"


def test_a_calibration_serves_its_own_bundle_alone(negative_slides, slide_folder, tmp_path):
    unmeasured = ("--bundle", repack(tmp_path / "b.zip", rates={}))
    assert json_of("screen", slide_folder, *unmeasured)["slide"]["outcome"] == "review_needed"
    succeeds("calibrate", negative_slides, *unmeasured)
    assert json_of("screen", slide_folder, *unmeasured)["slide"]["outcome"] == "parasites_suspected"
    assert not json_of("screen", slide_folder)["bundle"]["calibrated"]
    [stored] = data_dir().glob("calibrations/*.json")
    assert json.loads(stored.read_text())["false_flags"]["groups"] == 2
    stored.write_text("{")
    assert "calibrate again" in refusal("screen", slide_folder, *unmeasured)


def test_an_infected_or_tiny_slide_cannot_calibrate(negative_slides, slide_folder):
    assert "too many for a clean slide" in refusal("calibrate", negative_slides, slide_folder)
    assert "calibration needs" in refusal("calibrate", negative_slides / "0/0.jpg")
    assert list(data_dir().iterdir()) == []


def test_doctor_says_how_to_mend_each_fault(tmp_path, monkeypatch):
    vcgencmd = tmp_path / "vcgencmd"
    vcgencmd.write_text("#!/bin/sh\necho throttled=0x50000\n")
    vcgencmd.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    checks = {check["check"]: check for check in json_of("doctor", "--camera", "pi")["checks"]}
    assert [checks[name]["status"] for name in ("bundle", "xnnpack", "camera", "power")] == [
        "ok",
        "ok",
        "warning",
        "warning",
    ]
    assert "under-voltage" in checks["power"]["found"]
    assert all(check["remedy"] for check in checks.values() if check["status"] == "warning")
    assert smearkit("doctor", "--software-only", "--bundle", vcgencmd).exit_code == 2


def test_the_patients_red_cell_count_sets_the_density(slide_folder, tmp_path):
    bundle = ("--bundle", repack(tmp_path / "b.zip", rates=UNSEEN_RATES))
    slide = json_of("screen", slide_folder, *bundle, "--red-cells", 2_000_000)["slide"]
    assert slide["density_per_ul"] == pytest.approx(20_000 * slide["parasitaemia_percent"])
    assert slide["density_per_ul"] > 0
