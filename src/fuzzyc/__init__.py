"""Fast fuzzy clustering and TSK fuzzy systems for scikit-learn."""

from . import validity as validity
from ._antecedent import compute_variance, x2xp
from ._base import BaseFuzzyClustering
from ._config import show_config
from ._fcm import FuzzyCMeans
from ._gustafson_kessel import GustafsonKessel
from ._noise import NoiseCMeans
from ._possibilistic import PossibilisticCMeans
from ._rlfcm import RLFCM
from .tsk import TSKClassifier, TSKRegressor

__version__ = "0.1.0"

__all__ = [
    "RLFCM",
    "BaseFuzzyClustering",
    "FuzzyCMeans",
    "GustafsonKessel",
    "NoiseCMeans",
    "PossibilisticCMeans",
    "TSKClassifier",
    "TSKRegressor",
    "compute_variance",
    "show_config",
    "x2xp",
]

# Pickles name this module, so private files can move and stored models still open.
for _name in __all__:
    globals()[_name].__module__ = __name__
