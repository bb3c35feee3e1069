import gzip

import pytest

from cemap.errors import CemapError
from cemap.logic import export, read_ontology
from tests.logic.conftest import ask

OBO = r"""format-version: 1.2
idspace: my http://example.org/mine#
ontology: zoo
owl-axioms: Prefix(o:=<http://purl.obolibrary.org/obo/>)\nOntology(SubClassOf(o:Z_00003 ObjectComplementOf(o:Z_00002)))

[Term]
id: Z:00001
name: bird
xref: http://example.org/wiki/Category\:Bird
is_a: my:Animal ! animal
relationship: has_part Z:00002 {cardinality="2", source="a book"} ! wing
relationship: eats Z:00003 {all_only="true", gci_relation="eats", gci_filler="Z:00002"}
relationship: eats Z:00003 {source="cardinality"}

[Term]
id: Z:00002
name: wing

[Term]
id: Z:00003
name: seed
intersection_of: my:Food
intersection_of: has_part Z:00002 {maxCardinality="0"}

[Typedef]
id: has_part
name: has part
xref: BFO:0000051

[Typedef]
id: eats
transitive_over: has_part
holds_over_chain: has_part eats ! what a part eats
disjoint_from: has_part
"""


def test_qualifiers_chains_and_embedded_axioms_are_read(tmp_path):
    path = tmp_path / "zoo.obo.gz"
    path.write_bytes(gzip.compress(OBO.replace("\n", "\r\n").encode()))
    ontology = read_ontology(path)
    assert set(map(ontology.show, ontology.axioms)) == {
        "'bird' SubClassOf Animal",
        "'bird' SubClassOf 'has part' exactly 2 'wing'",
        "'bird' and eats some 'wing' SubClassOf eats only 'seed'",
        "'bird' SubClassOf eats some 'seed'",
        "'seed' EquivalentTo Food and 'has part' max 0 'wing'",
        "'seed' SubClassOf not 'wing'",
        "eats o 'has part' SubPropertyOf eats",
        "'has part' o eats SubPropertyOf eats",
        "DisjointProperties: eats, 'has part'",
    }
    assert ask(ontology, "Z:00001", "my:Animal and BFO:0000051 some Z:00002")[0] == "entailed"
    assert len(read_ontology(export(ontology, tmp_path / "zoo.ttl")).axioms) == len(ontology.axioms)


@pytest.mark.parametrize(
    ("written", "cause"),
    [('{cardinality="two"}', "cardinality at line 11 is not a whole number"), ('{source="a book"', "at line 11")],
)
def test_a_faulty_line_is_named(tmp_path, written, cause):
    path = tmp_path / "zoo.obo"
    path.write_text(OBO.replace('{cardinality="2", source="a book"} ! wing', written))
    with pytest.raises(CemapError, match=cause):
        read_ontology(path)
