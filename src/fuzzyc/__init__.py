"""Fast fuzzy clustering and TSK fuzzy systems for scikit-learn."""

from . import image as image
from . import validity as validity
from ._config import show_config
from .cluster import (
    RLFCM,
    BaseFuzzyClustering,
    EntropyCMeans,
    FuzzyCMeans,
    FuzzyCMedoids,
    GustafsonKessel,
    NoiseCMeans,
    PossibilisticCMeans,
    compute_variance,
    x2xp,
)
from .tsk import TSKClassifier, TSKRegressor

__version__ = "0.2.0"

__all__ = [
    "RLFCM",
    "BaseFuzzyClustering",
    "EntropyCMeans",
    "FuzzyCMeans",
    "FuzzyCMedoids",
    "GustafsonKessel",
    "NoiseCMeans",
    "PossibilisticCMeans",
    "TSKClassifier",
    "TSKRegressor",
    "compute_variance",
    "show_config",
    "x2xp",
]
