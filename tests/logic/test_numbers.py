import pytest

from cemap.logic import phrase
from tests.logic.conftest import ask, observe


@pytest.mark.parametrize(
    ("observed", "target", "verdict"),
    [
        ("age value 30", "age some integer[>= 18]", "entailed"),
        ("age value 18", "age some integer[> 18]", "refuted"),
        ("age some integer[> 17]", "age some decimal[>= 17.5]", "entailed"),
        ("age some decimal[> 17]", "age some decimal[>= 17.5]", "undetermined"),
        ("age some integer[> 1, < 3]", "age value 2", "entailed"),
        ("age some integer[> 1, < 2]", "age value 2", "inconsistent"),
        ("age some double[> 40]; age some double[< 30.5]", "Thing", "inconsistent"),
        ("age some double[> 40]", "age some double[> 30.5]", "entailed"),
        ("age value 40", "age some double[> 30.5]", "refuted"),  # in OWL, no integer is a double
        ("age some double; -age some double[> 1]", "age some double[<= 1]", "undetermined"),  # NaN
        ('age value "INF"^^double', "age some double[> 1]", "entailed"),
        ('age some double[> "INF"^^double]', "Thing", "inconsistent"),
        ('age value "-0.0"^^double', "age some double[>= 0]", "entailed"),
        ("score min 3 integer[>= 1, <= 3]", "score value 2", "entailed"),
        ("score min 3 integer[>= 1, <= 4]", "score value 2", "undetermined"),
        ("score min 2 decimal[>= 1.5, <= 1.5]", "Thing", "inconsistent"),
        ("score min 257 byte", "Thing", "inconsistent"),
    ],
)
def test_ranges(manchester, observed, target, verdict):
    ontology = manchester("DataProperty: age Characteristics: Functional DataProperty: score")
    assert ask(ontology, observed, target)[0] == verdict


@pytest.mark.parametrize(
    ("observed", "said"),
    [
        ("age some integer[>= 18]", "has an age of at least 18"),
        ("-age some double[< 30.5]", "has no age below 30.5"),
        ("hoursPerWeek some integer[> 20, <= 40]", "has hours per week above 20 and at most 40"),
    ],
)
def test_ranges_in_english(manchester, observed, said):
    ontology = manchester("DataProperty: age DataProperty: hoursPerWeek")
    assert phrase(ontology, *observe(ontology, observed)) == said
