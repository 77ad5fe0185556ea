"""The code that a stage can reach, found from the names that it uses, without running it.

A function or class counts when something that counts names it. All else in its module, and in the
`__init__.py` files above that, counts with it. Comments, docstrings and layout never do.
"""

import ast
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from typing import NamedTuple

from factloom.old_names import MOVED
from factloom.settings.params import TASKS

# These decide how a stage is started and how it talks, never what it writes.
_INERT = {
    f"factloom.{name}" for name in ("console", "errors", "job", "old_names", "pipeline.entry")
}
_TASK_OF = "factloom.tasks.task_of"
_REST = "<rest>"  # of a module: all that is no function, class or import


class _Part(NamedTuple):
    code: str
    names: frozenset[str]  # dotted, as the code writes them


class _Module(NamedTuple):
    parts: dict[str, _Part]
    imports: dict[str, set[str]]  # what each local name may stand for


@dataclass
class Library:
    """Reads each file once, however many stages are asked about."""

    packages: Mapping[str, Path]
    _modules: dict[str, tuple[Path, _Module] | None] = field(default_factory=dict)

    def module(self, name: str) -> tuple[Path, _Module] | None:
        if name not in self._modules:
            top, *below = name.split(".")
            base = self.packages[top].joinpath(*below)
            paths = filter(Path.is_file, (base / "__init__.py", base.with_name(f"{base.name}.py")))
            if path := next(paths, None):
                package = name if path.name == "__init__.py" else name.rpartition(".")[0]
                self._modules[name] = path, _parsed(path.read_bytes(), package)
        return self._modules.setdefault(name, None)


@dataclass
class Reach:
    library: Library
    task: str
    code: set[str] = field(default_factory=set)
    files: dict[str, Path] = field(default_factory=dict)  # by module
    outside: set[str] = field(default_factory=set)  # other people's packages
    _seen: set[str] = field(default_factory=set)

    def follow(self, start: str) -> "Reach":
        waiting = [start]
        while waiting:
            if (name := waiting.pop()) not in self._seen:
                self._seen.add(name)
                waiting += self._leads_from(name)
        return self

    def _leads_from(self, name: str) -> Iterator[str]:
        words = name.split(".")
        if words[0] not in self.library.packages:
            self.outside.add(words[0])
        elif name.startswith(_TASK_OF):
            yield f"factloom.{self.task}.task{name.removeprefix(_TASK_OF)}"
        else:
            for length in range(len(words), 0, -1):
                module, inside = ".".join(words[:length]), words[length:]
                if module in MOVED:
                    yield from (".".join([now, *inside]) for now in MOVED[module].split())
                    return
                if found := self.library.module(module):
                    is_other_task = any(w in TASKS and w != self.task for w in words[:length])
                    if module not in _INERT and not is_other_task:
                        yield from self._within(module, *found, inside)
                    return

    def _within(self, name: str, path: Path, module: _Module, inside: list[str]) -> Iterator[str]:
        self.files[name] = path
        yield f"{name}.{_REST}"
        if parent := name.rpartition(".")[0]:
            yield f"{parent}.{_REST}"
        if not inside:  # the module itself is handed around
            offered = module.imports if path.name == "__init__.py" else {}
            yield from (f"{name}.{each}" for each in (*module.parts, *offered))
            return
        first, *rest = inside
        for target in module.imports.get(first, ()):
            self.code.add(f"{name}: {first} is {target}")
            yield ".".join([target, *rest])
            if target == "pkgutil.resolve_name":  # how a task finds an architecture by its name
                models = path.with_name("models").rglob("*.py")
                nearby = (each.relative_to(path.parent).with_suffix("") for each in models)
                yield from (".".join([parent, *each.parts]) for each in nearby)
        if part := module.parts.get(first):
            self.code.add(f"{name}: {part.code}")
            own = module.parts.keys() | module.imports.keys()
            yield from (f"{name}.{used}" for used in part.names if used.partition(".")[0] in own)


@cache
def _parsed(source: bytes, package: str) -> _Module:
    tree = ast.parse(source)
    imports = defaultdict(set)
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                top = alias.name.partition(".")[0]
                imports[alias.asname or top].add(alias.name if alias.asname else top)
        elif isinstance(node, ast.ImportFrom):
            origin = resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names:
                imports[alias.asname or alias.name].add(f"{origin}.{alias.name}")
        elif isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = [each for each in node.body if not _only_describes(each)]
    grouped: dict[str, list[ast.stmt]] = defaultdict(list)
    for node in tree.body:
        if isinstance(node, ast.ClassDef | ast.FunctionDef):
            grouped[node.name].append(node)
        elif not isinstance(node, ast.Import | ast.ImportFrom):
            grouped[_REST].append(node)
    parts = {
        name: _Part(
            "\n".join(map(ast.unparse, nodes)), frozenset(n for e in nodes for n in _names(e))
        )
        for name, nodes in grouped.items()
    }
    return _Module(parts, dict(imports))


def _only_describes(node: ast.AST) -> bool:
    if isinstance(node, ast.Assign):
        return getattr(node.targets[0], "id", "") in ("__all__", "__version__")
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _names(node: ast.AST) -> Iterator[str]:
    words: list[str] = []
    while isinstance(node, ast.Attribute):
        words, node = [node.attr, *words], node.value
    if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "task_of":
        node = node.func  # its result is a module
    if isinstance(node, ast.Name):
        yield ".".join([node.id, *words])
    for child in ast.iter_child_nodes(node):
        yield from _names(child)
