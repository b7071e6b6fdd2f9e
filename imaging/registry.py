"""The analyses and their models. REST, the command line and the workers all read this."""

from functools import cache
from importlib import import_module, resources
from os import PathLike
from pathlib import Path

from sonomap.imaging.analysis import Analysis, Learning
from sonomap.imaging.errors import InputError
from sonomap.imaging.model_file import Model, ModelFile, damaged_model

# Each module holds an ANALYSIS, and is imported when first asked for.
_MODULES = {
    "features": "sonomap.imaging.tendon.features_analysis",
    "tendon": "sonomap.imaging.tendon.analysis",
    "bone-skin": "sonomap.imaging.boneskin.analysis",
}
ANALYSIS_NAMES = tuple(_MODULES)


def get_analysis(name: str) -> Analysis:
    if name not in _MODULES:
        raise InputError(
            "analysis_unknown", f"There is no such analysis. Choose {', '.join(_MODULES)}."
        )
    return import_module(_MODULES[name]).ANALYSIS


def get_learning(name: str) -> Learning:
    learning = get_analysis(name).learning
    if learning is None:
        raise InputError(
            "analysis_untrainable", f"The {name} analysis has no model. Choose another."
        )
    return learning


def analysis_name(name: str | None, of_model: str | None, has_mask: bool) -> str:
    """The one named, else the model's, else tendon if there is a mask."""
    name = name or of_model or ("tendon" if has_mask else None)
    if name is None:
        raise InputError(
            "analysis_required",
            f"Nothing says what to look for. Name an analysis ({', '.join(_MODULES)}) or a "
            "model, or give a tendon mask.",
        )
    if of_model and of_model != name:
        raise InputError(
            "model_mismatch",
            f"The model is for {of_model}, not the analysis asked for. Change one of them.",
        )
    return name


def choose_analysis(name: str | None, model: Model | None, has_mask: bool) -> Analysis:
    return get_analysis(analysis_name(name, model.analysis if model else None, has_mask))


def load_model(source: str | PathLike[str] | bytes) -> Model:
    """Read and check a model file. Loading never runs code from the file."""
    try:
        content = source if isinstance(source, bytes) else Path(source).read_bytes()
    except OSError as error:
        raise InputError(
            "model_unreadable", f"The model cannot be opened ({error.strerror}). Check its path."
        ) from error
    file = ModelFile.unpack(content)
    learning = file.header.analysis in _MODULES and get_analysis(file.header.analysis).learning
    if not learning:
        raise damaged_model()
    try:
        return learning.load(file)
    except (KeyError, ValueError) as error:
        raise damaged_model() from error


@cache
def bundled_model(analysis: str) -> Model | None:
    """The model that comes with sonomap, or None for an analysis that needs none."""
    if get_analysis(analysis).learning is None:
        return None
    return load_model(
        (resources.files("sonomap.imaging") / "bundled" / f"{analysis}.sonomap").read_bytes()
    )
