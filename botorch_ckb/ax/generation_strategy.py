"""The generation strategy, and its entries in Ax's registries."""

from collections.abc import Collection, Iterable, Mapping

import torch
from ax.adapter.registry import GeneratorRegistryBase, GeneratorSetup
from ax.generation_strategy.generation_node import GenerationNode
from ax.generation_strategy.generation_strategy import GenerationStrategy
from ax.generation_strategy.generator_spec import GeneratorSpec
from ax.storage.json_store.registry import CORE_DECODER_REGISTRY, CORE_ENCODER_REGISTRY
from gpytorch.kernels import Kernel

from botorch_ckb.ax.adapter import CKBAdapter
from botorch_ckb.ax.generator import GENERATOR_KEY, CKBGenerator
from botorch_ckb.ax.options import CustomComponents, StrategyOptions
from botorch_ckb.dual.base import DualRule
from botorch_ckb.generation.config import DEFAULT_CONFIDENCE, Exploration, GenerationConfig
from botorch_ckb.models.surrogate import ModelFactory
from botorch_ckb.storage import schema
from botorch_ckb.utils.validation import validate_integer


class CKBGenerators(GeneratorRegistryBase):
    """Ax stores the names of this class and of its member, so neither may change."""

    CKB = GENERATOR_KEY

    @property
    def GENERATOR_KEY_TO_GENERATOR_SETUP(self) -> dict[str, GeneratorSetup]:
        return {GENERATOR_KEY: GeneratorSetup(CKBAdapter, CKBGenerator, transforms=[])}


def register_with_ax() -> None:
    """Register the strategy with Ax's storage. Call it before loading; it is idempotent."""
    CORE_DECODER_REGISTRY.update(CKBGenerators=CKBGenerators, CKBOwnObjects=CustomComponents)
    CORE_ENCODER_REGISTRY[CustomComponents] = lambda _: {"__type": "CKBOwnObjects"}


def ckb_generation_strategy(
    horizon: int | None = None,
    *,
    confidence: float = DEFAULT_CONFIDENCE,
    exploration: Exploration = "ucb",
    dual: str | DualRule = "paced",
    hard: Collection[str] = (),
    weights: Mapping[str, str] | None = None,
    knowledge: Iterable[int] = (),
    memory: int | None = None,
    model: ModelFactory | None = None,
    kernel: Kernel | None = None,
    device: torch.device | str = "cpu",
    seed: int | None = None,
) -> GenerationStrategy:
    """Build an Ax strategy that treats each outcome constraint as a budget on the run's mean.

    Args:
        horizon: The total number of trials, failed and attached ones included. Without it, the
            running mean is kept within budget at every trial.
        confidence: The probability with which the true means should end within budget.
        exploration: `"ucb"`, `"ts"`, `"rand"`, or a subclass of `LagrangianAcquisition`.
        dual: `"paced"`, `"paper"`, or a `DualRule` such as `PaperDual(...)`.
        hard: Per-trial constraints, named by metric or in full. Only points predicted to meet
            them are suggested, which is not a guarantee.
        weights: For a budget, the metric that weights its trials, as in `{"watts": "seconds"}`.
        knowledge: Indices of trials that are warm-start data, outside the budgets and the horizon.
        memory: For drifting outcomes: the models' forgetting time scale, in trials.
        model: As for `CKBOptimizer`.
        kernel: As for `CKBOptimizer`.
        device: The device of the models.
        seed: Makes the run reproducible. The default follows `Client(random_seed=...)`.

    Example:
        >>> client.configure_optimization("accuracy", outcome_constraints=["energy <= 150"])
        >>> client.set_generation_strategy(ckb_generation_strategy(horizon=100, seed=0))
    """
    config = GenerationConfig(
        horizon=horizon,
        confidence=confidence,
        exploration=exploration,
        dual=dual,
        memory=memory,
        model=model,
        kernel=kernel,
        seed=seed,
    )
    if isinstance(hard, str) or not all(isinstance(name, str) for name in hard):
        raise TypeError(f"hard: expected a list of constraint names, received {hard!r}.")
    components = CustomComponents(schema.get_custom_components(config))
    options = StrategyOptions(
        settings=schema.encode_settings(config),
        hard_constraint_names=list(hard),
        weight_metrics=dict(weights or {}),
        warm_start_trials=[validate_integer("knowledge", index, 0) for index in knowledge],
        device=str(torch.device(device)),
        custom_component_names=list(components.values),
    )
    register_with_ax()
    spec = GeneratorSpec(CKBGenerators.CKB, {"options": options.encode(), "own": components})
    # Ax's default fallback would replace some errors with a random point, whatever its cost.
    node = GenerationNode(GENERATOR_KEY, [spec], fallback_specs={})
    return GenerationStrategy(nodes=[node], name=GENERATOR_KEY)
