import copy
import gc
import pickle
import tempfile

import numpy as np
import pandas as pd
import pytest
from implicit.cpu.als import AlternatingLeastSquares
from playwright.sync_api import sync_playwright
from scipy import sparse

from recaudit import InputError, Report, audit
from tests.support.gates import BY_GENDER, POLICY, version
from tests.support.samples import small_snapshot
from tests.support.servers import find_program


@pytest.fixture(scope="module")
def report():
    return audit(**small_snapshot(), options={"policy": "starter"})


def test_a_report_is_short_to_print_and_gives_its_rows_as_a_frame():
    report = audit(**version(narrow=True), options=BY_GENDER | {"policy": POLICY})
    assert str(report) == repr(report) and len(repr(report)) < 150
    assert "fail, 1 of 2 rules fail; 120 users" in repr(report)
    frame, row = report.to_frame(), report.metric("stereotyping", {"gender": "F"})
    (found,) = frame.query("name == 'stereotyping' and group == 'gender=F'").to_dict("records")
    assert (found["value"], found["low"], found["high"], found["group:gender"]) == (
        row.value,
        *row.interval,
        "F",
    )
    assert len(frame) == len(report.metrics) and Report(data={}, metrics=[]).to_frame().empty


def test_tables_and_certificates_need_no_output_folder(report):
    pairs = report.table("pairs")
    assert pairs.exact.mean() == pytest.approx(report.metric("accessibility_exact").value)
    assert [len(report.table(side)) for side in ("users", "items")] == [
        report.data["users"],
        report.data["items"],
    ]
    for pair in pairs.drop_duplicates("exact").itertuples():
        assert report.certificate([pair.item_a, pair.item_b]).accessible == pair.exact
    with pytest.raises(InputError, match="not a table"):
        report.table("../report")
    with pytest.raises(InputError, match="list of item ids"):
        report.certificate("i1")


def test_the_tables_are_no_part_of_a_reports_value(report):
    for stored in (pickle.loads(pickle.dumps(report)), Report.model_validate(report.model_dump())):
        assert stored == report
        with pytest.raises(InputError, match=r"Client\.table"):
            stored.table("users")
    pd.testing.assert_frame_equal(copy.deepcopy(report).table("items"), report.table("items"))


@pytest.mark.slow
def test_users_rows_leave_the_disk_with_the_last_copy_of_the_report(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    report = audit(**version()).model_copy()
    gc.collect()
    assert len(report.table("users")) == 120
    with pytest.raises(InputError, match="no certificates"):
        report.certificate([1, 2])
    del report
    gc.collect()
    assert not list(tmp_path.iterdir())


def test_an_earlier_report_is_as_good_a_baseline_as_its_folder(tmp_path):
    options = BY_GENDER | {"policy": "starter"}
    saved = audit(**version(), options=options, output_dir=tmp_path)
    by_report = audit(
        **version(1, narrow=True), options=options, baseline=audit(**version(), options=options)
    )
    by_folder = audit(**version(1, narrow=True), options=options, baseline=tmp_path, output_dir=tmp_path)
    assert by_report.comparison == by_folder.comparison and by_report.comparison.shared_users == 120
    assert by_report.rules == by_folder.rules and by_report.verdict == "fail"
    with pytest.raises(InputError, match="no longer holds"):
        audit(**version(), baseline=saved)


def test_a_local_audit_takes_an_implicit_model():
    ratings = sparse.csr_matrix(np.random.default_rng(0).random((40, 30)) < 0.3, dtype=np.float32)
    als = AlternatingLeastSquares(factors=4, iterations=3, random_state=0, num_threads=1)
    als.fit(ratings, show_progress=False)
    users = audit(implicit_model=als, ratings=ratings, options={"k": 3}).table("users").set_index("user_id")
    assert list(users["items"]["7"]) == [str(item) for item in als.recommend(7, ratings[7], N=3)[0]]


@pytest.mark.server
def test_a_notebook_shows_the_report_and_keeps_its_own_styles(report, tmp_path):
    (notebook := tmp_path / "notebook.html").write_text(
        f"<h1>Mine</h1>{report._repr_html_()}", encoding="utf-8"
    )
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=find_program("chromium")).new_page()
        page.goto(notebook.as_uri())
        frame = page.frame_locator("iframe")
        frame.locator("nav").get_by_text("How the files were read").click()
        assert frame.locator("h1").inner_text() == "Audit report"
        fonts = [
            side.locator("h1").evaluate("node => getComputedStyle(node).fontFamily") for side in (page, frame)
        ]
        assert fonts[0] != fonts[1]
