from . import datasets as datasets
from . import indices as indices
from . import plots as plots
from . import theory as theory
from . import tours as tours
from .api.analysis import analyze as analyze
from .api.comparison import compare as compare
from .api.evaluation import evaluate as evaluate
from .api.plan import plan as plan
from .api.prediction import predict as predict
from .api.validation import validate as validate
from .estimators.flexible_lda import FlexibleLDA as FlexibleLDA
from .estimators.penalized_lda import PenalizedLDA as PenalizedLDA
from .estimators.pp_forest import PPForest as PPForest
from .estimators.pp_tree import PPTree as PPTree
from .estimators.projection_pursuit import ProjectionPursuit as ProjectionPursuit
from .estimators.random_projection_lda import RandomProjectionLDA as RandomProjectionLDA
from .estimators.random_projection_qda import RandomProjectionQDA as RandomProjectionQDA
from .estimators.wide_lda import WideLDA as WideLDA
from .io.reading import read as read
from .storage.model_file import load as load
from .storage.model_file import save as save
from .workflows.forecast import forecast as forecast

__version__: str
