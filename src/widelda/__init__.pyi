from . import datasets as datasets
from . import indices as indices
from . import plots as plots
from . import theory as theory
from . import tours as tours
from .estimators.flexible_lda import FlexibleLDA as FlexibleLDA
from .estimators.penalized_lda import PenalizedLDA as PenalizedLDA
from .estimators.pp_forest import PPForest as PPForest
from .estimators.pp_tree import PPTree as PPTree
from .estimators.projection_pursuit import ProjectionPursuit as ProjectionPursuit
from .estimators.random_projection_lda import RandomProjectionLDA as RandomProjectionLDA
from .estimators.random_projection_qda import RandomProjectionQDA as RandomProjectionQDA
from .estimators.wide_lda import WideLDA as WideLDA
from .evaluation.evaluate import evaluate as evaluate
from .io.reading import read as read
from .storage.model_file import load as load
from .storage.model_file import save as save
from .workflows.analyze import analyze as analyze
from .workflows.compare import compare as compare
from .workflows.forecast import forecast as forecast
from .workflows.predict import predict as predict
from .workflows.validate import validate as validate

__version__: str
