"""The example rules, as Prometheus evaluates them."""

import subprocess
from pathlib import Path

import yaml

from tests.support.servers import find_program

RULES = Path(__file__).parents[2] / "docs" / "prometheus-rules.yml"
# A sample an hour, for four days.
IN_TROUBLE = [
    ("recaudit_model_verdict", 'model="feed",verdict="fail"', "1x96"),
    ("recaudit_model_verdict", 'model="search",verdict="inconclusive"', "1x96"),
    ("recaudit_model_verdict", 'model="search",verdict="fail"', "0x96"),
    ("recaudit_model_last_success_timestamp_seconds", 'model="feed"', "0x96"),
    ("recaudit_model_state", 'model="ads",state="not_monitored"', "1x96"),
    ("recaudit_alerts_firing", 'model="feed",kind="audit_failed"', "1x96"),
    ("recaudit_model_metric", 'model="feed",metric="coverage",group=""', "0.5x48 0.3x47"),
]


def test_each_rule_fires_once_however_many_api_hosts_are_scraped(tmp_path):
    series = [
        {"series": f'{name}{{{labels},job="ads",instance="{host}",pod="{host}"}}', "values": values}
        for name, labels, values in IN_TROUBLE
        for host in ("api-1", "api-2", "api-3")
    ]
    names = [rule["alert"] for rule in yaml.safe_load(RULES.read_text())["groups"][0]["rules"]]
    once = [
        {"labels": f'{{alertname="{name}"}}', "value": 1} for name in names if name != "RecauditNotScraped"
    ]
    firing = {"expr": 'count by (alertname) (ALERTS{alertstate="firing"})', "eval_time": "96h"}
    case = {"interval": "1h", "input_series": series, "promql_expr_test": [firing | {"exp_samples": once}]}
    plan = {"rule_files": [str(RULES)], "evaluation_interval": "1h", "tests": [case]}
    (tmp_path / "plan.yml").write_text(yaml.safe_dump(plan))
    command = [find_program("promtool"), "test", "rules", tmp_path / "plan.yml"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
