"""The names under which our columns appear in teams' files."""

import re
from collections.abc import Iterable, Sequence
from functools import cache

from recaudit.inputs.options import ReadOptions

# Each string holds spellings of equal standing: a file with two of them is ambiguous. Earlier strings win.
SPELLINGS: dict[str, tuple[str, ...]] = {
    "user_id": (
        "userid",
        "uid customerid memberid reviewerid visitorid accountid clientid profileid readerid listenerid",
        "user customer member reviewer visitor",
        "userids useridx userindex username",
    ),
    "item_id": (
        "itemid",
        "iid movieid filmid bookid productid articleid trackid songid videoid gameid animeid businessid "
        "contentid recipeid newsid",
        "item asin sku",
        "itemids parentasin isbn artistid itemidx itemindex",
        "movie film book product article track song",
    ),
    "id": ("id", "ids", "orgid originalid rawid"),
    "rating": ("rating", "ratings stars starrating userrating bookrating movierating overall"),
    "weight": (
        "weight",
        "count counts plays playcount listencount clicks views purchases quantity confidence",
        "label click clicked liked interaction",
    ),
    # Taken for a weight only if it holds small whole numbers.
    "label": (
        "label relevance relevant isrelevant rel target y ytrue truth groundtruth positive ispositive click "
        "clicked isclick isclicked liked like islike purchased bought converted conversion reward",
    ),
    "timestamp": (
        "timestamp",
        "unixreviewtime eventtime ts ratedat updatedat",
        "datetime createdat",
        "date",
        "time",
    ),
    "rank": ("rank", "ranking position pos rnk"),
    "request_id": ("requestid", "reqid listid slateid recommendationid recid", "request"),
    "position": ("position", "slot"),
    "clicked": (
        "clicked",
        "click isclick isclicked wasclicked clicks clickeditems clickedids clickeditemids clickeditem",
    ),
    # What else the objects in a request's list call a click.
    "outcome": ("isorder ordered purchased ispurchased converted", "label reward"),
    "event_id": ("eventid", "messageid insertid eventuuid", "impressionid", "uuid"),
    # Only in a log of totals: beside one impression, it is the item's popularity.
    "click_count": ("clickcount clickcnt nclicks numclicks totalclicks sumclicks",),
    # Only an option names it.
    "impression_count": (),
    "score": (
        "score",
        "prediction predictedrating predictedscore est",
        "ypred yhat yscore pred predicted predrating predscore scores probability proba prob logit",
        "relevance",
    ),
    "list": (
        "list",
        "recommendations recommendeditems recs items itemids itemlist predictions topk",
        "recommendation recommended recommendeditemids recommendedmovies recommendedproducts reclist topn",
        "history histories clickhistory itemhistory sequence itemsequence itemseq itemidlist",
    ),
    "vector": ("vector", "embedding embeddings features factors emb itememb useremb vectors"),
    "bias": ("bias", "itembias userbias biases itembiases intercept"),
    "row": ("row", "index idx rownumber itemidx itemindex useridx userindex remapid"),
    "word": ("word", "token term"),
    "title": ("title", "movietitle booktitle itemtitle", "name", "itemname productname"),
    "text": ("text", "description", "overview", "summary", "synopsis", "plot", "abstract"),
    "provider": ("provider", "providerid", "sellerid", "seller", "vendor", "supplier"),
    "merit": ("merit",),
    "eligible": ("eligible", "iseligible"),
    "categories": ("categories", "genres", "category", "genre", "class"),
    "tags": ("tags", "tag", "keywords", "tagname"),
    "authors": ("authors", "author", "bookauthor"),
    "directors": ("directors", "director"),
    "actors": ("actors", "actor", "cast"),
    "artists": ("artists", "artist", "artistname"),
    "brands": ("brands", "brand"),
    "publishers": ("publishers", "publisher"),
}
# Beyond this many strings, the spellings of an id yield to a column called `id`: a track has an artist_id.
SURE_ID_TIERS = 3
# These mean something in one role only.
UNTELLING = ("label", "request_id", "position", "clicked", "outcome", "event_id", "click_count")
KNOWN = {
    spelling
    for ours, tiers in SPELLINGS.items()
    if ours not in UNTELLING
    for spelling in " ".join(tiers).split()
}
RECBOLE_TYPE = re.compile(r":(token|float)(_seq)?$")
# What pandas calls an index that it saved without a name.
UNNAMED_INDEX = re.compile(r"|Unnamed: 0(\.\d+)?|__index_level_0__")


@cache
def spellings_of(*ours: str) -> frozenset[str]:
    return frozenset(" ".join(tier for column in ours for tier in SPELLINGS[column]).split())


def bare(name: str) -> str:
    """A column's name without RecBole's type."""
    return RECBOLE_TYPE.sub("", name.strip())


def plain(name: str) -> str:
    return re.sub(r"[\W_]", "", bare(name).casefold())


def count_known(cells: Iterable[str], options: ReadOptions) -> int:
    """How many different columns that we know, or were told of, the cells name."""
    told = {plain(name) for name in (*options.columns.values(), *(options.names or ())) if name}
    return len({name for name in map(plain, cells) if name and (name in KNOWN or name in told)})


def numbered_series(names: Sequence[str], among: Iterable[int]) -> dict[str, list[int]]:
    """Columns such as `dim_0`, `dim_1`, … by their stem, each series in the order of its numbers."""
    series: dict[str, list[tuple[int, int]]] = {}
    for column in among:
        if match := re.fullmatch(r"(.*?)([0-9]{1,9})", plain(names[column])):
            series.setdefault(match[1], []).append((int(match[2]), column))
    return {stem: [column for _, column in sorted(members)] for stem, members in series.items()}


def are_alike(words: Sequence[str]) -> bool:
    """Whether the words look like ids of one catalogue: of one form, as N12 and N7, or of one length."""
    words = [word for word in words if word != "-1"]
    if not all(re.fullmatch(r"[\w-]+", word, re.ASCII) for word in words):
        return False
    forms, lengths = {re.sub(r"\d+", "0", word) for word in words}, set(map(len, words))
    has_digits = any("0" in form for form in forms)
    return (has_digits and 1 in (len(forms), len(lengths))) or lengths == {1}
