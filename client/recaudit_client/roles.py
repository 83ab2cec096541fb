"""The input roles. Reading, sampling, erasure, the command line, the client and the API all read this."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from recaudit_client.errors import InputError

Kind = Literal["labels", "ids", "vectors", "biases", "lists", "words", "interactions", "log", "probes"]


@dataclass(frozen=True)
class RoleSpec:
    description: str
    kind: Kind
    """Chooses its reader."""
    side: Literal["user", "item"] = "item"
    """Whose ids it has, if it has only one kind."""
    columns: tuple[str, ...] = ()
    """What a file with no header is taken to hold."""
    keyed: tuple[str | None, str | None] = ("id", "vector")
    """What the keys and the values of an object keyed by id are."""
    has_user_ids: bool = False
    """Erasure searches such files."""
    is_enough: bool = False
    """Whether something can be measured from it alone."""
    needs: str | None = None
    """A role without which it means nothing."""
    file_names: str | None = None
    """A pattern for what the usual tools call its file or folder, besides the role's own name."""


_INTERACTIONS, _LISTS = ("user_id", "item_id", "rating", "timestamp"), ("user_id", "list")

ROLES = {
    "ratings": RoleSpec(
        "What users rated, bought or played.",
        "interactions",
        columns=_INTERACTIONS,
        keyed=_LISTS,
        has_user_ids=True,
        is_enough=True,
        file_names=r".*\.inter",
    ),
    "item_embeddings": RoleSpec(
        "A vector for each item.", "vectors", is_enough=True, file_names=r"item_?factors(\..*)?"
    ),
    "user_embeddings": RoleSpec(
        "One or more vectors for each user.",
        "vectors",
        "user",
        has_user_ids=True,
        needs="item_embeddings",
        file_names=r"user_?factors(\..*)?",
    ),
    "item_ids": RoleSpec("The item of each row of an array.", "ids", keyed=(None, None)),
    "user_ids": RoleSpec(
        "The user of each row of an array.", "ids", "user", keyed=(None, None), has_user_ids=True
    ),
    "item_biases": RoleSpec(
        "A number added to each item's score.", "biases", keyed=("id", "bias"), needs="item_embeddings"
    ),
    # A third column could be a rank, where low is best, or a score, where high is.
    "recommendations": RoleSpec(
        "A ready-made list for each user.",
        "lists",
        columns=_LISTS,
        keyed=_LISTS,
        has_user_ids=True,
        is_enough=True,
    ),
    "impressions": RoleSpec(
        "A log of what was served: many lists a user.", "log", keyed=_LISTS, has_user_ids=True, is_enough=True
    ),
    "probes": RoleSpec(
        "A model's answers to made-up users, from `recaudit probe`.", "probes", is_enough=True
    ),
    "items": RoleSpec(
        "The catalogue, with titles and categories.",
        "labels",
        keyed=("id", "value"),
        file_names=r"movies(\..*)?|.*\.item",
    ),
    "users": RoleSpec(
        "Columns to group users by.",
        "labels",
        "user",
        keyed=("id", "value"),
        has_user_ids=True,
        file_names=r".*\.user",
    ),
    "holdout": RoleSpec(
        "Interactions that the model has not seen.",
        "interactions",
        columns=_INTERACTIONS,
        keyed=_LISTS,
        has_user_ids=True,
    ),
    "word_vectors": RoleSpec("A vector for each word, for the word2vec recommender.", "words"),
}

if TYPE_CHECKING:
    Role = str
else:
    Role = Literal[tuple(ROLES)]


def check_roles(roles: set[str]) -> None:
    """Refuses a set of inputs from which nothing can be measured."""
    *some, last = enough = [role for role, spec in ROLES.items() if spec.is_enough]
    if roles.isdisjoint(enough):
        raise InputError("missing_input", f"Send at least one of {', '.join(some)} or {last}.")
    for role, spec in ROLES.items():
        if role in roles and spec.needs and spec.needs not in roles:
            raise InputError("missing_input", f"{role} came without {spec.needs}.")


def by_role(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The inputs that came, with an `implicit_model` turned into both embeddings."""
    given = {name: value for name, value in arguments.items() if value is not None}
    if "implicit_model" in given:
        model = given.pop("implicit_model")
        given = _with_factors(given, model)
    if unknown := sorted(set(given) - set(ROLES)):
        raise InputError(
            "unknown_role", f"{unknown[0]!r} is not an input role. The roles: {', '.join(ROLES)}."
        )
    check_roles(set(given))
    return given


def _with_factors(inputs: Mapping[str, Any], model: Any) -> dict[str, Any]:
    model = model.to_cpu() if hasattr(model, "to_cpu") else model
    factors = {f"{side}_embeddings": getattr(model, f"{side}_factors", None) for side in ("user", "item")}
    if any(values is None for values in factors.values()):
        message = "implicit_model has no factors. Fit it first, or send its lists as recommendations."
        raise InputError("missing_input", message)
    if twice := [role for role in factors if role in inputs]:
        raise InputError("conflicting_inputs", f"Send implicit_model or {twice[0]}, not both.")
    return {**inputs, **factors}
