"""Writes what a caller holds in memory as files that the service reads."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from recaudit.errors import InputError
from recaudit.inputs.sources import Source


def with_factors(inputs: Mapping[str, Any], model: Any) -> dict[str, Any]:
    """The inputs, with the vectors of a fitted `implicit` model."""
    model = model.to_cpu() if hasattr(model, "to_cpu") else model
    factors = {f"{side}_embeddings": getattr(model, f"{side}_factors", None) for side in ("user", "item")}
    if any(values is None for values in factors.values()):
        message = "implicit_model has no factors. Fit it first, or send its lists as recommendations."
        raise InputError("missing_input", message)
    if twice := [role for role in factors if inputs.get(role) is not None]:
        raise InputError("conflicting_inputs", f"Send implicit_model or {twice[0]}, not both.")
    return {**inputs, **factors}


def as_file(role: str, source: Source, folder: Path) -> Path:
    """The same data gives the same bytes, so the service knows it the next time."""
    data = source.data
    if isinstance(data, Path):
        return data
    if isinstance(data, pd.DataFrame):
        _write_table(data, path := folder / f"{role}.parquet")
    elif sparse.issparse(data):
        sparse.save_npz(path := folder / f"{role}.npz", data.tocsr())
    elif role.endswith("_ids"):
        _write_table(pd.DataFrame({role.removesuffix("s"): list(data)}), path := folder / f"{role}.parquet")
    else:
        try:
            np.save(path := folder / f"{role}.npy", np.asarray(data), allow_pickle=False)
        except ValueError:
            raise InputError(
                "invalid_input", f"{role} is not a path, a DataFrame or an array of numbers."
            ) from None
    return path


def _write_table(frame: pd.DataFrame, path: Path) -> None:
    try:
        frame.rename(columns=str).to_parquet(path)
    except (pa.ArrowException, ValueError) as error:
        raise InputError("invalid_input", f"{path.stem} cannot be written as Parquet: {error}") from None
