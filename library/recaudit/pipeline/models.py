"""Decides which ratings and which model an audit is about."""

from dataclasses import replace
from pathlib import Path

from recaudit.core.errors import InputError
from recaudit.core.notes import Notes
from recaudit.core.options import options_of
from recaudit.core.progress import Tick
from recaudit.data.lists import Candidates
from recaudit.data.profiles import Profiles
from recaudit.data.snapshot import Snapshot
from recaudit.pipeline.options import Options
from recaudit.recommenders.export import write_embeddings
from recaudit.recommenders.interface import Training
from recaudit.recommenders.options import TrainingOptions
from recaudit.recommenders.registry import train
from recaudit.recommenders.split import hold_out
from recaudit.remedies.options import list_depth
from recaudit.scoring.scorer import Scorer
from recaudit.scoring.vector_model import VectorModel, split_bias_columns

SEEN_HOLDOUT = "model_saw_holdout"


def prepare_snapshot(snapshot: Snapshot, options: Options) -> Snapshot:
    """Applies `options.ignore_own_model` and `options.holdout_share`."""
    for name in ("ignore_own_model", "holdout_share"):
        if getattr(options, name) and snapshot.ratings is None:
            raise InputError("missing_input", f"options.{name} needs ratings.")
    if options.ignore_own_model:
        snapshot = replace(snapshot, item_vectors=None, user_vectors=None, item_biases=None, lists=None)
    notes, has_own_model = Notes(list(snapshot.warnings)), snapshot.item_vectors or snapshot.lists is not None
    notes.warn(
        "recommender_not_trained",
        bool(has_own_model) and options.recommender != Options.model_fields["recommender"].default,
        "Your own model was audited, not options.recommender. Set options.ignore_own_model to train that.",
    )
    if options.holdout_share and snapshot.holdout is None:
        snapshot = hold_out(snapshot, options.holdout_share, options_of(TrainingOptions, options))
        notes.warn(
            SEEN_HOLDOUT,
            bool(has_own_model),
            "The holdout was split from the ratings. If your model was trained on those ratings, or its "
            "lists leave them out, its accuracy here is not comparable. Send a holdout that it has not seen.",
        )
    elif options.holdout_share:
        notes.warn("holdout_not_split", 1, "A holdout came, so options.holdout_share was not applied.")
    return replace(snapshot, warnings=notes.warnings)


def scorer_of(
    snapshot: Snapshot,
    profiles: Profiles | None,
    options: Options,
    notes: Notes,
    folder: Path,
    tick: Tick,
) -> Scorer:
    """The caller's model, else a stand-in, whose embeddings are written to `folder`."""
    model, ranked = None, None if snapshot.lists is None else Candidates(snapshot.lists)
    stand_in = not snapshot.item_vectors and not ranked
    if snapshot.item_vectors:
        model = VectorModel(snapshot.item_vectors, snapshot.user_vectors, snapshot.item_biases)
        # Under cosine a constant column is part of each vector's length, so it cannot be taken out.
        if options.similarity != "cosine":
            model = split_bias_columns(model, notes, _stored_bias_columns(snapshot))
    elif stand_in and profiles:
        trained = train(Training(snapshot, profiles, options_of(TrainingOptions, options), tick))
        model, ranked = trained.model, trained.rank(list_depth(options)) if trained.rank else None
        _note_stand_in(options, trained.chosen_regularization, notes)
    if model and not snapshot.catalog[model.items.rows].any():
        raise InputError(
            "id_mismatch", "No catalogue item has a vector: items and item_embeddings share no id."
        )
    scorer = Scorer.of(len(snapshot.user_ids), model, ranked, options.similarity)
    if scorer.vectors and stand_in:
        write_embeddings(folder, snapshot, scorer.vectors, options.store_user_rows)
    return scorer


def _stored_bias_columns(snapshot: Snapshot) -> list[int]:
    files = snapshot.reading.get("item_embeddings", {}).get("files", [])
    return list(files[0].get("bias_columns", [])) if files else []


def _note_stand_in(options: Options, regularization: float | None, notes: Notes) -> None:
    cause = "options.ignore_own_model is set" if options.ignore_own_model else "Only ratings came"
    message = f"{cause}, so this report is about a stand-in {options.recommender.name} model, not your own."
    if regularization:
        message += f" Cross-validation chose a regularization of {regularization:g}."
    notes.warn("stand_in_model", 1, message)
