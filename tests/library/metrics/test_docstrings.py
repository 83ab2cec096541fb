import doctest
import inspect

import pytest

from recaudit import audit
from recaudit.metrics.registry import METRICS


@pytest.mark.slow
@pytest.mark.parametrize("name", METRICS)
def test_each_docstring_has_a_meaning_a_formula_and_an_example_that_runs(name):
    text = inspect.cleandoc(type(METRICS[name]).__doc__)
    meaning, formula, example = text.split("\n\n")
    assert meaning == METRICS[name].description and formula and f'metric("{name}"' in example
    test = doctest.DocTestParser().get_doctest(text, {"audit": audit}, name, None, None)
    assert doctest.DocTestRunner().run(test).failed == 0
