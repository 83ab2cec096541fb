import io

import pandas as pd
import pytest

from recaudit_service.pages.titles import Catalogue

TITLES = [
    "Little Women (1994)",
    "Raise the Titanic (1980)",
    "Titanic (1997)",
    "Wall Street (1987)",
    "WALL·E (2008)",
    "Schindler's List (1993)",
    "Spider-Man 2 (2004)",
    "Spider-Man (2002)",
    "It Takes Two (1995)",
    "It (2017)",
    "300 (2007)",
    "Shawshank Redemption, The (1994)",
    "千と千尋の神隠し",
]


@pytest.fixture(scope="module")
def catalogue():
    ids = [str(300 + number) for number in range(len(TITLES))]
    file = io.BytesIO(pd.DataFrame({"item_id": ids, "title": TITLES, "in_pool": True}).to_parquet())
    return Catalogue(file)


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("the Titanic", "Titanic (1997)"),
        ("walle", "WALL·E (2008)"),
        ("schindlers list", "Schindler's List (1993)"),
        ("spiderman", "Spider-Man (2002)"),
        ("It", "It (2017)"),
        ("300", "300 (2007)"),
        ("shawshenk redemtion", "Shawshank Redemption, The (1994)"),
        ("千尋", "千と千尋の神隠し"),
    ],
)
def test_the_film_comes_first_and_no_other_is_chosen_unasked(catalogue, text, title):
    found = catalogue.search(text)
    assert found.matches[0]["title"] == title
    assert found.item is None or found.item["title"] == title


@pytest.mark.parametrize("text", ["300", "raise", "titanik"])
def test_a_match_that_leaves_a_doubt_is_only_offered(catalogue, text):
    found = catalogue.search(text)
    assert found.matches and found.item is None
