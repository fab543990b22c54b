from .attack_driven import AttackDrivenClassifier as AttackDrivenClassifier
from .augmented import AugmentedClassifier as AugmentedClassifier
from .finite import FiniteClassifier as FiniteClassifier
from .linear import RobustLinearClassifier as RobustLinearClassifier
from .tree import RobustTreeClassifier as RobustTreeClassifier
