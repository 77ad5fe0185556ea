"""The import paths that projects of formats 1 and 2 have in their stages/ and flows/.

Nothing else uses them. When a module that those files import is moved, it gets a row here.
"""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# A module that is gone, and the modules that now have its names, with spaces between them.
MOVED = {
    "factloom.ops": "",
    "factloom.ops.report": "",
    "factloom.ops.validation": "",
    "factloom.ops.comparisons": "factloom.pipeline.studies",
    "factloom.ops.library": "factloom.pipeline.stamps",
    "factloom.ops.loading": "factloom.registry.loading",
    "factloom.ops.orchestration": "factloom.pipeline",
    "factloom.ops.preflight": "factloom.pipeline.preflight",
    "factloom.ops.registration": "factloom.registry.registration",
    "factloom.ops.report.logging": "factloom.registry.tracking",
    "factloom.ops.report.page": "factloom.report.page",
    "factloom.ops.stage": "factloom.pipeline.entry",
    "factloom.ops.studies": "factloom.pipeline.studies",
    "factloom.ops.validation.gate": "factloom.datasets.validation.gate",
    "factloom.relations.encoders": "factloom.relations.training",
}


class _Importer:
    """Python asks this last, and so only for a module that has no file."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        loader: Any = self
        return ModuleSpec(name, loader, is_package=True) if name in MOVED else None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        for present in map(import_module, MOVED[module.__name__].split()):
            vars(module).update({k: v for k, v in vars(present).items() if k[0] != "_"})


def install() -> None:
    sys.meta_path.append(_Importer())
