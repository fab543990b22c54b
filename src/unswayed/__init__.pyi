from . import attacks as attacks
from . import oracles as oracles
from . import report as report
from . import theory as theory
from .certificates import Certificates as Certificates
from .certificates import Distances as Distances
from .certificates import certify as certify
from .certificates import min_distance as min_distance
from .certificates import proven_accuracy_scorer as proven_accuracy_scorer
from .conflicts import accuracy_ceiling as accuracy_ceiling
from .files.models import load as load
from .files.models import save as save
from .learners.agnostic import AgnosticRobustClassifier as AgnosticRobustClassifier
from .learners.bagging import RobustBaggingClassifier as RobustBaggingClassifier
from .learners.cover import CoverGibbsClassifier as CoverGibbsClassifier
from .learners.gibbs import GibbsClassifier as GibbsClassifier
from .learners.gibbs import paper_beta as paper_beta
from .learners.partition import PartitionClassifier as PartitionClassifier
from .learners.public_randomness import PublicRandomnessClassifier as PublicRandomnessClassifier
from .learners.stable_margin import StableMarginClassifier as StableMarginClassifier
from .threats import Ball as Ball
from .threats import Box as Box
from .threats import Choices as Choices
from .votes.importers.loading import load_booster as load_booster

__version__: str
