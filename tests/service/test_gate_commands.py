import pytest
from click.testing import CliRunner

from recaudit_service.cli import main
from tests.service.test_client import front  # noqa: F401
from tests.support.audiences import platform


@pytest.mark.slow
def test_a_pipeline_is_stopped_explains_the_failure_and_accepts_it(front, tmp_path):  # noqa: F811
    def run(*arguments):
        return CliRunner().invoke(main, [*arguments, "--url", front.url, "--key", front.service.key])

    def submit(inputs):
        for role, table in inputs.items():
            table.to_csv(tmp_path / f"{role}.csv", index=False)
        files = [f"--{role}={tmp_path / role}.csv" for role in inputs]
        result = run("submit", *files, "--policy=starter", "--wait", "--strict")
        return result.exit_code, result.stdout.partition("\n")[0]

    harmed = platform(1, range(300), "device == 'tv'")
    (first_code, good), (second_code, bad) = submit(platform(0, range(300))), submit(harmed)
    assert (first_code, second_code) == (3, 1)
    assert "For users with device = tv (100 of them)" in run("diff", good, bad).stdout
    assert run("diff", good, "aud_none").exit_code == 2
    assert run("accept", bad, "--reason=A trade-off").exit_code == 0
    assert submit(harmed)[0] == 0
    assert run("submit", f"--recommendations={tmp_path}/recomm*.csv", "--model=globbed").exit_code == 0
    remote = run("submit", "--ratings=s3://exports/ratings")
    assert remote.exit_code == 2 and "s3://exports/ratings is not under a prefix" in remote.stderr
