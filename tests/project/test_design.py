"""The public surface, which can never shrink, and the direction of imports."""

import ast
import dataclasses
import inspect
import pydoc
import re
import runpy
import subprocess
import sys
import typing
from pathlib import Path

import pytest

import fastf1
from fastf1._cli.commands import fastf1 as command
from fastf1._metrics.table import METRICS

PACKAGE = Path(fastf1.__file__).parent
MODULES = ["metrics", "seqeval"]
# A part imports only from itself and from the lines above its own.
LAYERS = [
    {"_errors", "_pickling", "_progress", "_types", "_version"},
    {"_kernels"},
    {"_inputs"},
    {"_engine"},
    {"_metrics"},
    {"_tables"},
    {"_counts"},
    {"_sklearn", "seqeval", "_decisions"},
    {"_io", "_integrations", "_config"},
    {"_report"},
    {"_cli", "torch"},
    {"__init__", "__main__", "metrics"},
]


def signature(function):
    parameters = inspect.signature(function).parameters.values()
    return str(inspect.Signature([p.replace(annotation=p.empty) for p in parameters if p.name != "self"]))


def torch_surface():
    """Read from the source, so that it is checked where PyTorch is not installed."""
    module = ast.parse((PACKAGE / "torch.py").read_text(encoding="utf-8"))
    (metrics,) = (node for node in module.body if getattr(node, "name", None) == "Metrics")
    for method in metrics.body:
        if isinstance(method, ast.FunctionDef) and re.match("[a-z]|__(init|getitem)", method.name):
            del method.args.args[0]
            for node in ast.walk(method.args):
                node.annotation = None
            yield f"torch.Metrics.{method.name}({ast.unparse(method.args)})"


def surface():
    for name in fastf1.__all__:
        thing = getattr(fastf1, name)
        if not inspect.isclass(thing):
            yield name + signature(thing)
        elif issubclass(thing, Warning):
            yield name
        else:
            is_record = dataclasses.is_dataclass(thing)
            yield from (
                (f"{name}.{f.name}" for f in dataclasses.fields(thing))
                if is_record
                else [name + signature(thing)]
            )
            for member, value in inspect.getmembers(thing):
                if not member.startswith("_"):
                    yield f"{name}.{member}" + (signature(value) if callable(value) else "")
    for name in fastf1.seqeval.__all__:
        yield f"seqeval.{name}" + signature(getattr(fastf1.seqeval, name))
    yield from torch_surface()
    for name, subcommand in command.commands.items():
        yield from (f"fastf1 {name} {parameter.opts[0]}" for parameter in subcommand.params)


def test_the_public_surface_is_the_recorded_one():
    """A line may be added to surface.txt, and a keyword to a line. Nothing may go."""
    assert list(surface()) == Path(__file__).with_name("surface.txt").read_text().splitlines()
    listed = [name for name in dir(fastf1) if not name.startswith("_") and name != "torch"]
    assert listed == sorted([*fastf1.__all__, *MODULES])


def public_members():
    for name in fastf1.__all__:
        yield name, getattr(fastf1, name)
        if inspect.isclass(thing := getattr(fastf1, name)):
            for member, value in inspect.getmembers(thing):
                value = getattr(value, "fget", value)
                if not member.startswith("_") and getattr(value, "__module__", "").startswith("fastf1"):
                    yield f"{name}.{member}", value


@pytest.mark.parametrize(
    ("name", "thing"), list(public_members()), ids=lambda each: str(each)[:40].split()[0]
)
def test_a_public_name_shows_its_source_its_help_and_its_type(name, thing):
    assert re.search(rf"(def|class) {name.rpartition('.')[2]}\b", inspect.getsource(thing))
    assert inspect.getdoc(thing).splitlines()[0] in pydoc.render_doc(thing, renderer=pydoc.plaintext)
    if not inspect.isclass(thing):
        found = inspect.signature(thing)
        assert found.return_annotation not in (found.empty, typing.Any, "Any")
        described = inspect.getdoc(thing).partition("Parameters\n---")[2].partition("Examples\n---")[0]
        assert not set(found.parameters) - {"self", *re.findall(r"\w+", described)}


def test_the_reference_lists_every_name_and_metric():
    page = (Path(__file__).parents[2] / "docs/reference.md").read_text(encoding="utf-8")
    listed = set(re.findall(r"`\.?([\w@]+)[`(]", page))
    assert {name.rpartition(".")[2] for name, _ in public_members()} | set(METRICS) <= listed


def test_type_checkers_see_the_same_names():
    imports = ast.parse((PACKAGE / "__init__.pyi").read_text(encoding="utf-8")).body
    homes = {alias.name: f"fastf1.{node.module}" for node in imports for alias in node.names}
    del homes["metrics"], homes["seqeval"], homes["torch"], homes["__version__"]
    assert homes == fastf1._HOMES


def test_load_knows_every_type_in_a_new_process(tmp_path):
    fastf1.RankCounts(1).update([[1]], [[1]]).save(tmp_path / "a")
    program = "import fastf1, sys; print(fastf1.load(sys.argv[1]).score('precision@1'))"
    assert subprocess.check_output([sys.executable, "-c", program, tmp_path / "a"], text=True) == "1.0\n"


def test_a_typed_program_runs():
    assert runpy.run_path(str(Path(__file__).with_name("user_program.py")))["counts"].n_samples == 80


def test_imports_point_down():
    height = {part: level for level, parts in enumerate(LAYERS) for part in parts}
    for path in PACKAGE.rglob("*.py"):
        own, *rest = path.relative_to(PACKAGE).with_suffix("").parts
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level == len(rest) + 1:
                assert height[(node.module or node.names[0].name).partition(".")[0]] < height[own], (
                    f"{path} imports {node.module}"
                )
            if isinstance(node, ast.Import | ast.ImportFrom):
                assert not re.match(r"(from|import) (fastf1|sklearn)", ast.unparse(node)), path
    for path in PACKAGE.glob("_kernels/*.p[xy][dx]"):
        assert "from .." not in path.read_text(encoding="utf-8")


def imported_files(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level:
            module = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            for alias in node.names:
                homes = [module / f"{alias.name}.py", module.with_suffix(".py"), module / "__init__.py"]
                yield from [home for home in homes if home.exists()][:1]


def files_in_circles(package):
    """Imports count wherever they stand: inside functions, and under TYPE_CHECKING."""
    imports = {path: set(imported_files(path)) for path in package.rglob("*.py")}

    def reached_from(start):
        reached, frontier = set(), imports[start]
        while frontier:
            reached |= frontier
            frontier = set().union(*(imports[path] for path in frontier)) - reached
        return reached

    return sorted(path.relative_to(package).as_posix() for path in imports if path in reached_from(path))


def test_no_file_is_in_an_import_circle():
    assert files_in_circles(PACKAGE) == []


def test_a_circle_through_a_function_is_found(tmp_path):
    (tmp_path / "inner").mkdir()
    (tmp_path / "a.py").write_text("from .inner.b import name")
    (tmp_path / "inner/b.py").write_text("def f():\n    from .. import a")
    (tmp_path / "c.py").write_text("from . import a")
    assert files_in_circles(tmp_path) == ["a.py", "inner/b.py"]
