from pathlib import Path


def test_the_committed_description_is_the_served_one(service):
    committed = (Path(__file__).parents[2] / "openapi.yaml").read_text(encoding="utf-8")
    assert service.client().get("/openapi.yaml").text == committed, "Run `make openapi`."
