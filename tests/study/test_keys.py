from dataclasses import dataclass, field

from cemap.networks.cnn import CnnTemplate
from cemap.stages import key_of


def test_an_added_field_changes_a_key_only_when_it_is_set():
    @dataclass
    class Then:
        width: int = 1

    @dataclass
    class Now(Then):
        depth: int = field(default=2, metadata={"added": True})

    assert key_of([Now()]) == key_of([Then()]) != key_of([Now(depth=3)])


def test_taps_have_the_key_that_they_had_in_the_first_release():
    assert key_of(CnnTemplate().all_taps()) == "d926d4ece18d0046"
