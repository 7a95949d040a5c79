"""Analyses a program without planning it."""

from running import as_files
from tf2migrate.analysis.interpreter import Interpreter
from tf2migrate.analysis.trace import Trace
from tf2migrate.engine.catalog import Catalog, load_rules
from tf2migrate.engine.programs import Programs
from tf2migrate.source import Project


def trace_of(program):
    project, trace = Project.from_texts(as_files(program)), Trace()
    interpreter = Interpreter(Catalog(load_rules(), True, ()), project.load, trace)
    interpreter.run("main.py", Programs(project).finder("main.py"))
    return trace
