"""The API, the command line and the library read through one path, and say how they read."""

import gzip
import json

import numpy as np
import pytest
from click.testing import CliRunner

from recaudit.inputs.formats.sources import as_sources
from recaudit.inputs.options import InputOptions
from recaudit.inputs.role_table import ROLES
from recaudit.inputs.roles.read import user_ids_in
from recaudit_service.cli import main
from tests.support.reading import npy, workbook, zipped

FILES = {
    "ratings": gzip.compress(
        "Export\n\nUser ID;Film;Stars\nu;é;4,5\nu;é;3,5\nv;b;2\nv;c;5\n".encode("cp1252")
    ),
    "item_embeddings": npy([[1.0, 0], [0, 1], [-1, -1]]),
    "user_embeddings": zipped({"part-0": "id,x,y\nu,1,0.5\nv,-1,0.5\n"}),
    "item_ids": "é\r\nb\r\nc\r\n".encode("utf-16"),
    "user_ids": b"u\nv\n",
    "item_biases": b"0\n0.5\n0\n",
    "recommendations": b'{"u": ["b", "c"], "v": ["\\u00e9"]}',
    "items": workbook(
        Films=[["id", "title", "genres"], ["é", "One", "A|B"], ["b", "Two", "B"], ["c", "", ""]]
    ),
    "users": b"user_id\tgender\nu\tF\nv\tM\n",
    "holdout": b"user,item\nu,b\n",
    "probes": b"probe_id,history,k,list\nminor/0/first,b,1,c\nminor/0/second,c,1,b\nminor/0/both,b|c,1,b\n",
    "word_vectors": b"one 0.5 1\ntwo 1 0.5\n",
}


@pytest.fixture(scope="module")
def paths(read):
    return {role: source.data for role, source in read.inputs(FILES).items()}


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


def flags(paths):
    return [part for role, path in paths.items() for part in (f"--{role.replace('_', '-')}", path)]


def test_the_api_the_command_line_and_the_library_give_one_report(read, paths, service):
    from_library = read.audit(**FILES).model_dump(mode="json")
    from_command = json.loads(run("audit", *flags(paths), "--json", "-").stdout)
    from_api = service.get(f"/v1/audits/{service.audit(FILES)['id']}/report")
    for section in ("data", "metrics", "warnings"):
        assert from_library[section] == from_command[section] == from_api[section]
    assert from_api["provenance"]["id_matches"] == from_library["provenance"]["id_matches"]


def test_a_report_says_how_each_file_was_read(read):
    provenance = read.audit(**FILES).provenance
    assert list(provenance["reading"]) == [role for role in ROLES if role != "impressions"]
    assert provenance["reading"]["ratings"] == {
        "files": [
            {
                "name": "my-ratings",
                "format": "csv",
                "encoding": "cp1252",
                "header": True,
                "separator": ";",
                "columns": {"user_id": "User ID", "item_id": "Film", "rating": "Stars"},
                "rows": 4,
            }
        ],
        "rows": 4,
        "rows_kept": 3,
        "rows_dropped": {"duplicate_ratings": 1},
    }


def test_inspect_shows_what_the_report_will_say(paths):
    provenance = json.loads(run("audit", *flags(paths), "--json", "-").stdout)["provenance"]
    shown = json.loads(run("inspect", *flags(paths), "--json").stdout)
    assert (shown["reading"], shown["id_matches"]) == (provenance["reading"], provenance["id_matches"])
    assert shown["first_rows"]["items"][0] == {"item_id": "é", "title": "One", "categories": ["A", "B"]}


@pytest.mark.parametrize("role", ROLES)
def test_inspect_takes_any_role_alone(read, paths, role):
    # A log takes the place of lists, so it cannot be among the other files.
    paths = paths | {"impressions": read.source("impressions", b"user_id,item_id,position\nu,b,1\n").data}
    result = run("inspect", paths[role], "--role", role)
    assert result.exit_code == 0 and result.stdout.startswith(f"{role}: ") and "first rows" in result.stdout


def test_inspect_refuses_as_an_audit_would(paths):
    result = run("inspect", paths["users"], "--role", "ratings")
    assert result.exit_code == 2 and "no item_id column" in result.stderr
    assert "--role" in run("inspect", paths["users"]).stderr


@pytest.mark.parametrize(
    ("role", "inputs", "users"),
    [
        (
            "ratings",
            {"ratings": "user,item,clicks\n7.0,a,1\ndropped,a,0\n", "users": "id\nother\n"},
            ["7", "dropped"],
        ),
        ("recommendations", {"recommendations": '{"u": ["a"], "v": []}'}, ["u", "v"]),
        ("users", {"users": "id,age\nu,1\n"}, ["u"]),
        ("user_embeddings", {"user_embeddings": npy(np.eye(2)), "user_ids": "u\nv\n"}, ["u", "v"]),
        ("user_embeddings", {"user_embeddings": npy(np.eye(2))}, ["0", "1"]),
    ],
)
def test_the_users_in_a_file_include_those_of_dropped_rows(read, role, inputs, users):
    assert sorted(user_ids_in(as_sources(read.inputs(inputs)), role, InputOptions())) == users
