import recaudit
from tests.support.samples import small_snapshot


def test_every_key_of_every_section_is_declared():
    options = {
        "remedies": True,
        "holdout_share": 0.2,
        "accept_doubts": ["model_saw_holdout"],
        "group_by": ["gender"],
        "accessibility": {"sets": [["i1"]]},
    }
    report = recaudit.audit(**small_snapshot(), options=options)
    sections = [
        report.accessibility,
        report.stereotyping,
        report.popularity,
        report.remedies,
        report.provenance,
    ]
    assert all(section and type(section) is dict for section in sections)
    assert (
        recaudit.Report.model_validate_json(report.model_dump_json(), extra="forbid").remedies
        == report.remedies
    )


def test_a_key_from_a_newer_release_is_kept():
    report = recaudit.Report(data={}, metrics=[], popularity={"newer": 1})
    assert report.model_dump()["popularity"] == {"newer": 1}
