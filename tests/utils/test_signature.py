import sys

from skevo.utils.signature import parameters_of


def test_annotations_may_name_what_only_type_checkers_know():
    # Before Python 3.14, such a name needs this import even to be written.
    header = "from __future__ import annotations\n" * (sys.version_info < (3, 14))
    names = {}
    exec(header + "def model(t: Times, rate: Rate) -> Amounts: ...", names)
    assert [each.name for each in parameters_of(names["model"])] == ["t", "rate"]
