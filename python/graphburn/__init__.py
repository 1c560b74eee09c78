"""Graph learning from one TOML file, on CPU, WGPU or CUDA.

`train` and `tune` make a run folder, and `open` opens one. All give a `Model` to ask. The folders
are those of the `graphburn` command, so either opens the other's.
"""

from ._errors import Error, InputError
from ._model import Embeddings, Model, open
from ._native import VERSION
from ._training import train, tune

__version__ = VERSION
__all__ = ["Embeddings", "Error", "InputError", "Model", "open", "train", "tune"]
