"""The options that every interface shares, validated once."""

from dataclasses import dataclass

from botorch.models.model import Model
from gpytorch.kernels import Kernel

from botorch_ckb.acquisition.exploration import EXPLORATION_RULES
from botorch_ckb.acquisition.lagrangian import LagrangianAcquisition
from botorch_ckb.dual.base import DualRule
from botorch_ckb.dual.pacing import PacedDual
from botorch_ckb.dual.subgradient import PaperDual
from botorch_ckb.models.surrogate import ModelFactory
from botorch_ckb.utils.validation import validate_integer, validate_probability, validate_size

type Exploration = str | type[LagrangianAcquisition]

DUAL_RULES: dict[str, type[DualRule]] = {"paced": PacedDual, "paper": PaperDual}
DEFAULT_CONFIDENCE = 0.99


@dataclass(frozen=True, kw_only=True)
class GenerationConfig:
    """The fields are the `CKBOptimizer` arguments of the same names."""

    horizon: int | None = None
    confidence: float = DEFAULT_CONFIDENCE
    exploration: Exploration = "ucb"
    dual: str | DualRule = "paced"
    memory: int | None = None
    model: ModelFactory | None = None
    kernel: Kernel | None = None
    seed: int | None = None

    def __post_init__(self) -> None:
        for name, minimum in (("horizon", 1), ("memory", 1), ("seed", 0)):
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, validate_integer(name, value, minimum))
        validate_size("trials", self.horizon or 0)
        object.__setattr__(self, "confidence", validate_probability("confidence", self.confidence))
        self._validate_rules()
        self._validate_model()

    @property
    def acquisition_class(self) -> type[LagrangianAcquisition]:
        exploration = self.exploration
        return EXPLORATION_RULES[exploration] if isinstance(exploration, str) else exploration

    @property
    def rule(self) -> DualRule:
        return DUAL_RULES[self.dual]() if isinstance(self.dual, str) else self.dual

    def _validate_rules(self) -> None:
        is_subclass = isinstance(self.exploration, type) and issubclass(
            self.exploration, LagrangianAcquisition
        )
        if not is_subclass and self.exploration not in list(EXPLORATION_RULES):
            raise ValueError(
                f"exploration: expected one of {list(EXPLORATION_RULES)} or a subclass of "
                f"LagrangianAcquisition, received {self.exploration!r}."
            )
        if not isinstance(self.dual, DualRule) and self.dual not in list(DUAL_RULES):
            raise ValueError(
                f"dual: expected one of {list(DUAL_RULES)} or a DualRule, received {self.dual!r}."
            )

    def _validate_model(self) -> None:
        if self.model is not None and (isinstance(self.model, Model) or not callable(self.model)):
            raise TypeError(
                "model: expected a function from inputs and one outcome to a fitted model, "
                f"received {type(self.model).__name__}."
            )
        if not isinstance(self.kernel, Kernel | None):
            raise TypeError(f"kernel: expected a GPyTorch kernel, received {self.kernel!r:.80}.")
        if self.model is not None and (self.kernel is not None or self.memory is not None):
            raise ValueError("kernel and memory configure the built-in model: expected model=None.")
