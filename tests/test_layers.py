"""Checks the package's imports against its six layers."""

import ast
from importlib.util import resolve_name
from pathlib import Path

import pytest

PACKAGE_NAME = "botorch_ckb"
PACKAGE = Path(__file__).parents[1] / PACKAGE_NAME
LAYERS = [
    {"exceptions", "utils"},
    {"core", "search_space", "models"},
    {"acquisition", "dual", "optim"},
    {"generation"},
    {"analysis", "storage"},
    {"optimizer", "callback", "ax", "reporting"},
]
ROOT = "__init__"
"""It only exports names, so it may import any component, and none may import it."""
LAYER_INDEX = {name: index for index, names in enumerate([*LAYERS, {ROOT}]) for name in names}
SIBLING_IMPORTS = {"utils": {"exceptions"}, "reporting": {"optimizer", "callback", "ax"}}
IMPORT_FUNCTIONS = {"import_module", "__import__"}
UNRESOLVED = "<unresolved>"


class ImportCollector(ast.NodeVisitor):
    """Collects each import's absolute dotted name, and whether it runs when the module loads."""

    def __init__(self, package):
        self.package, self.function_depth = package, 0
        self.imports, self.function_aliases = [], {name: name for name in IMPORT_FUNCTIONS}

    def add_import(self, name, is_lazy=False):
        self.imports.append((name, not is_lazy and not self.function_depth))

    def visit_FunctionDef(self, node):
        body = node.body if isinstance(node.body, list) else [node.body]
        for child in ast.iter_child_nodes(node):
            # Decorators and default values are evaluated at the definition.
            self.function_depth += child in body
            self.visit(child)
            self.function_depth -= child in body

    visit_AsyncFunctionDef = visit_Lambda = visit_FunctionDef

    def visit_Import(self, node):
        for alias in node.names:
            self.add_import(alias.name, node.is_lazy)

    def visit_ImportFrom(self, node):
        module = resolve_name("." * node.level + (node.module or ""), self.package)
        for alias in node.names:
            self.add_import(f"{module}.{alias.name}", node.is_lazy)
            if alias.name in IMPORT_FUNCTIONS and alias.asname:
                self.function_aliases[alias.asname] = alias.name

    def visit_Call(self, node):
        self.generic_visit(node)
        function = self.function_aliases.get(ast.unparse(node.func).rpartition(".")[2])
        if function is None:
            return
        arguments = node.args + [keyword.value for keyword in node.keywords]
        match [ast.unparse(argument) for argument in arguments[1:]], arguments[:1]:
            case [], [ast.Constant(str(name))]:
                self.add_import(name)
            case ["__package__"], [ast.Constant(str(name))] if function == "import_module":
                self.add_import(resolve_name(name, self.package))
            case _:
                self.add_import(UNRESOLVED)


def get_component(path):
    return Path(path).parts[0].removesuffix(".py")


def find_violations(path, source):
    """Return the forbidden imports in `source`, a module at `path` relative to the package."""
    importer = get_component(path)
    collector = ImportCollector(".".join([PACKAGE_NAME, *Path(path).parent.parts]))
    collector.visit(ast.parse(source))
    allowed = {name for name, index in LAYER_INDEX.items() if index < LAYER_INDEX[importer]}
    allowed |= {importer} | SIBLING_IMPORTS.get(importer, set())
    violations = []
    for name, is_eager in collector.imports:
        distribution, component, *_ = [*name.split("."), ROOT]
        is_internal = distribution == PACKAGE_NAME
        loads_ax = (component if is_internal else distribution) == "ax"
        if (
            name == UNRESOLVED
            or (is_internal and component not in allowed)
            or (loads_ax and is_eager and importer != "ax")
        ):
            violations.append(name)
    return violations


def get_module_paths():
    return [path.relative_to(PACKAGE) for path in PACKAGE.rglob("*.py")]


def test_layers_list_every_component():
    assert set(map(get_component, get_module_paths())) == set(LAYER_INDEX)


def test_package_imports_follow_layers():
    violations = [
        f"{path}: {name}"
        for path in get_module_paths()
        for name in find_violations(path, (PACKAGE / path).read_text(encoding="utf-8"))
    ]
    assert violations == []


@pytest.mark.parametrize(
    "source",
    [
        "import botorch_ckb.{}",
        "import os, botorch_ckb.{}.module as alias",
        "from botorch_ckb.{} import name",
        "from botorch_ckb.{}.module import *",
        "from botorch_ckb import {}",
        "from .. import {}",
        "from ..{}.module import name",
        "lazy import botorch_ckb.{}",
        "lazy from botorch_ckb.{} import name",
        "def f():\n    import botorch_ckb.{}",
        "class C:\n    async def f(self):\n        from botorch_ckb import {}",
        "if TYPE_CHECKING:\n    from botorch_ckb.{} import name",
        "try:\n    pass\nexcept ImportError:\n    import botorch_ckb.{}",
        "importlib.import_module('botorch_ckb.{}')",
        "import_module(name='botorch_ckb.{}')",
        "import_module('..{}', __package__)",
        "from importlib import import_module as load\nload('botorch_ckb.{}')",
        "f = lambda: __import__('botorch_ckb.{}').name",
    ],
)
def test_find_violations_each_import_form_is_checked_against_layers(source):
    for forbidden in ("generation", "models"):
        [name] = find_violations("core/budget.py", source.format(forbidden))
        assert name.startswith(f"botorch_ckb.{forbidden}")
    for allowed in ("utils", "core"):
        assert find_violations("core/budget.py", source.format(allowed)) == []


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("core/budget.py", "import botorch_ckb"),
        ("optimizer.py", "from botorch_ckb import Budget"),
        ("optimizer.py", "from . import callback"),
        ("core/__init__.py", "from .. import models"),
        ("exceptions.py", "import botorch_ckb.utils"),
        ("ax/adapter.py", "import botorch_ckb.reporting"),
        ("core/budget.py", "importlib.import_module(name)"),
        ("core/budget.py", "__import__('models', globals(), level=2)"),
        ("optimizer.py", "import ax"),
        ("optimizer.py", "from ax.core import Arm"),
        ("optimizer.py", "try:\n    import ax.core\nexcept ImportError:\n    pass"),
        ("optimizer.py", "class C:\n    import ax"),
        ("optimizer.py", "def f(module=__import__('ax')): ..."),
        ("reporting.py", "from botorch_ckb.ax.sources import read_source"),
        ("__init__.py", "from .ax import analysis"),
    ],
)
def test_find_violations_forbidden_import_is_reported(path, source):
    assert len(find_violations(path, source)) == 1


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("core/__init__.py", "from . import budget"),
        ("utils/executors.py", "from botorch_ckb.exceptions import TrialFailedWarning"),
        ("reporting.py", "import botorch_ckb.optimizer"),
        ("reporting.py", "lazy from botorch_ckb.ax.sources import read_source"),
        ("reporting.py", "lazy from ax.core import Arm"),
        ("reporting.py", "def f():\n    import ax"),
        ("ax/adapter.py", "import ax"),
    ],
)
def test_find_violations_allowed_import_is_not_reported(path, source):
    assert find_violations(path, source) == []
