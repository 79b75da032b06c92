"""Format 1: the stored keys, independent of the attribute names that they map to.

The trial metadata keys are in `core.metadata`, and the status codes in `core.history`.
"""

from collections.abc import Collection, Mapping
from typing import Any

from botorch_ckb.acquisition.exploration import EXPLORATION_RULES
from botorch_ckb.core.budget import Budget
from botorch_ckb.generation.config import DUAL_RULES, GenerationConfig

FORMAT_VERSION = 1
CUSTOM = "custom"
"""Replaces a user's rule, which is not stored."""

type KeyMap = Mapping[str, str]
"""Maps each stored key to its attribute."""

BUDGET_KEYS: KeyMap = {
    "index": "index",
    "upper": "upper",
    "lower": "lower",
    "weight": "weight",
    "name": "name",
}
SETTINGS_KEYS: KeyMap = {
    "horizon": "horizon",
    "confidence": "confidence",
    "memory": "memory",
    "seed": "seed",
}
DUAL_OPTION_KEYS: Mapping[str, KeyMap] = {
    CUSTOM: {},
    "paced": {},
    "paper": {
        "rho": "rho",
        "v": "v",
        "slack": "slack",
        "objective_limit": "objective_limit",
        "cost_limit": "cost_limit",
        "width": "width",
        "noise_scale": "noise_scale",
        "alpha": "alpha",
        "second_moment": "second_moment",
    },
}


def encode_fields(instance: Any, keys: KeyMap) -> dict[str, Any]:
    return {key: getattr(instance, attribute) for key, attribute in keys.items()}


def decode_fields(stored: Mapping[str, Any], keys: KeyMap) -> dict[str, Any]:
    return {attribute: stored[key] for key, attribute in keys.items()}


def encode_budget(budget: Budget) -> dict[str, Any]:
    return encode_fields(budget, BUDGET_KEYS)


def decode_budget(stored: Mapping[str, Any]) -> Budget:
    return Budget(**decode_fields(stored, BUDGET_KEYS))


def encode_settings(config: GenerationConfig) -> dict[str, Any]:
    """Return `config` as JSON values, without its custom components."""
    dual = _get_registered_name(type(config.rule), DUAL_RULES)
    return encode_fields(config, SETTINGS_KEYS) | {
        "exploration": _get_registered_name(config.acquisition_class, EXPLORATION_RULES),
        "dual": dual,
        "dual_options": encode_fields(config.rule, DUAL_OPTION_KEYS[dual]),
    }


def decode_settings(stored: Mapping[str, Any]) -> dict[str, Any]:
    """Return the arguments of `GenerationConfig`, without those that were custom components."""
    arguments = decode_fields(stored, SETTINGS_KEYS)
    if stored["exploration"] != CUSTOM:
        arguments["exploration"] = stored["exploration"]
    if (dual := stored["dual"]) != CUSTOM:
        options = decode_fields(stored["dual_options"], DUAL_OPTION_KEYS[dual])
        arguments["dual"] = DUAL_RULES[dual](**options)
    return arguments


def get_custom_components(config: GenerationConfig) -> dict[str, Any]:
    """Return the user's objects by argument name. Only their names are stored."""
    stored = encode_settings(config)
    names = [name for name in ("exploration", "dual") if stored[name] == CUSTOM]
    names += [name for name in ("model", "kernel") if getattr(config, name) is not None]
    return {name: getattr(config, name) for name in names}


def validate_custom_components(
    stored_names: Collection[str],
    given_names: Collection[str],
    remedy: str,
    error_type: type[Exception] = ValueError,
) -> None:
    if missing := [name for name in stored_names if name not in given_names]:
        raise error_type(
            f"The run was saved with a custom {missing}, which is not stored. {remedy}"
        )


def validate_format_version(
    version: int, source_name: str, error_type: type[Exception] = ValueError
) -> None:
    if version > FORMAT_VERSION:
        raise error_type(
            f"{source_name} was saved by a newer botorch-ckb: expected format {FORMAT_VERSION} or "
            f"older, received {version}. Upgrade the package to open it."
        )


def _get_registered_name(cls: type, registry: Mapping[str, type]) -> str:
    return next((name for name, registered in registry.items() if registered is cls), CUSTOM)
