"""Run exported code on rows, as its user would."""

import ctypes
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import ironcalc
import numpy as np


def run_python(source, names, rows):
    namespace = {}
    exec(source, namespace)
    with np.errstate(all="ignore"):
        return np.array([namespace[name](*rows.T) for name in names])


def run_c(source, names, rows):
    with TemporaryDirectory() as folder:
        path = Path(folder, "formulas.so")
        command = ["gcc", "-Wall", "-Werror", "-shared", "-fPIC", "-xc", "-", "-o", path, "-lm"]
        subprocess.run(command, input=source, text=True, check=True)
        library = ctypes.CDLL(str(path))
    signature = ctypes.CFUNCTYPE(*[ctypes.c_double] * (1 + rows.shape[1]))
    return np.array([[signature((name, library))(*row) for row in rows] for name in names])


def run_spreadsheet(formulas, rows):
    """The formulas stand in row 1, and each of `rows` takes its turn in row 2."""
    sheet, results = ironcalc.create("formulas", "en", "UTC", "en"), []
    for column, formula in enumerate(formulas, 1):
        sheet.set_user_input(0, 1, column, formula)
    for row in rows.tolist():
        for column, value in enumerate(row, 1):
            sheet.update_cell_with_number(0, 2, column, value)
        sheet.evaluate()
        cells = [sheet.get_cell_value(0, 1, 1 + i) for i in range(len(formulas))]
        results.append([np.nan if isinstance(each, str) else each for each in cells])
    return np.array(results).T
