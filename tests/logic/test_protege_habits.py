"""Spellings that Protégé uses, and that a parser would read as something else without a word."""

import pytest

from cemap.errors import CemapError
from cemap.logic import Reasoner, read_ontology
from cemap.logic.syntax import OWL, RDF, RDFS, XSD
from tests.logic.conftest import ask, observe


@pytest.fixture
def read(tmp_path):
    def from_text(text):
        path = tmp_path / "ontology.owl"
        path.write_text(text, encoding="utf-8")
        return read_ontology(path)

    return from_text


def owl_xml(body, base="http://example.org/t", prefix="http://example.org/t#"):
    prefixes = f'<Prefix name="" IRI="{prefix}"/><Prefix name="rdfs" IRI="{RDFS}"/>'
    return f'<?xml version="1.0"?><Ontology xmlns="{OWL}" xml:base="{base}">{prefixes}{body}</Ontology>'


def rdf_xml(body):
    namespaces = f'xmlns="http://example.org/t#" xmlns:rdf="{RDF}" xmlns:rdfs="{RDFS}" xmlns:owl="{OWL}"'
    return f'<?xml version="1.0"?><rdf:RDF {namespaces} xml:base="http://example.org/t">{body}</rdf:RDF>'


def shown(ontology):
    return [ontology.show(axiom) for axiom in ontology.axioms]


@pytest.mark.parametrize(
    ("base", "prefix", "written", "meant"),
    [
        ("t", "t#", "#A", "t#A"),
        ("t", "t/", "/A", "t/A"),
        ("t/", "t/#", "A", "t/A"),
        ("t", "t/pizza.owl#", "/pizza.owl#A", "t/pizza.owl#A"),
        ("t#", "t#", "#A", "t#A"),
        ("t", "t#", "A", "t#A"),
        ("t/", "t/", "http://example.org/other#A", "other#A"),
    ],
)
def test_owl_xml_iris_continue_the_base(read, base, prefix, written, meant):
    site = "http://example.org/"
    label = f'<AnnotationProperty abbreviatedIRI="rdfs:label"/><IRI>{written}</IRI><Literal>apple</Literal>'
    body = f'<Declaration><Class IRI="{written}"/></Declaration><AnnotationAssertion>{label}</AnnotationAssertion>'
    ontology = read(owl_xml(body, site + base, site + prefix))
    assert [concept.iri for concept in ontology.classes] == [site + meant]
    assert ontology.labels == ((site + meant, "apple"),)


@pytest.mark.parametrize("text", ["ann@example.org", ""])
def test_owl_xml_plain_literals_are_taken_whole(read, text):
    value = f'<DataProperty IRI="#mail"/><Literal datatypeIRI="{RDF}PlainLiteral">{text}</Literal>'
    ontology = read(owl_xml(f'<SubClassOf><Class IRI="#A"/><DataHasValue>{value}</DataHasValue></SubClassOf>'))
    assert shown(ontology) == [f'A SubClassOf mail value "{text}"']


def test_manchester_floats(manchester):
    ontology = manchester("DataProperty: weight Class: Light EquivalentTo: weight value 1.5f")
    assert Reasoner(ontology).complete
    assert ask(ontology, "weight value 1.50f", "Light")[0] == "entailed"


def test_some_self_is_not_a_class_unless_the_file_declares_one(manchester):
    frames = "ObjectProperty: likes Class: A SubClassOf: likes some  Self "
    assert [gap.reason for gap in Reasoner(manchester(frames)).coverage.left_out] == ["a Self restriction"]
    assert shown(manchester(frames + "Class: Self")) == ["A SubClassOf likes some Self"]


def test_rdf_xml_decimals_are_not_rounded(read):
    values = "".join(f'<d rdf:datatype="{XSD}decimal">1.0000000000000000000{last}</d>' for last in "12")
    ontology = read(rdf_xml(f'<owl:DatatypeProperty rdf:about="#d"/><owl:Thing rdf:about="#a">{values}</owl:Thing>'))
    assert ask(ontology, "{a}", "d min 2")[0] == "entailed"


def test_rdf_xml_labels_inherit_their_language(read):
    ontology = read(rdf_xml('<owl:Class rdf:about="#Cheese" xml:lang="pt"><rdfs:label>queijo</rdfs:label></owl:Class>'))
    assert ontology.labels == ()


def test_what_lies_under_an_annotation_property_is_one_too(read):
    ontology = read(
        f"@prefix : <http://example.org/t#> . @prefix rdfs: <{RDFS}> . :A rdfs:subClassOf :B ; :nickname 'a' . "
        ":nickname rdfs:subPropertyOf :prefLabel . :prefLabel rdfs:subPropertyOf rdfs:label ."
    )
    assert shown(ontology) == ["A SubClassOf B"]


@pytest.mark.parametrize(
    "text",
    [
        "Ontology(SubClassOf(:A ObjectMinCardinality(99999999999 :r)))",
        "Ontology: Class: A SubClassOf: r min 99999999999 B",
        owl_xml(
            '<SubClassOf><Class IRI="#A"/><ObjectMinCardinality cardinality="99999999999">'
            '<ObjectProperty IRI="#r"/></ObjectMinCardinality></SubClassOf>'
        ),
    ],
)
def test_a_huge_cardinality_is_refused_without_a_backtrace(read, capfd, text):
    with pytest.raises(CemapError, match="cardinality above the limit"):
        read(text)
    assert not capfd.readouterr().err


def test_owl_xml_with_something_else_in_a_literals_place_is_refused(tmp_path):
    path = tmp_path / "edited.owl"
    path.write_text(
        '<Ontology xmlns="http://www.w3.org/2002/07/owl#" ontologyIRI="http://cemap.example/o"><SubClassOf>'
        '<Class IRI="#A"/><DataHasValue><DataProperty IRI="#d"/><literal>1</literal></DataHasValue>'
        "</SubClassOf></Ontology>"
    )
    with pytest.raises(CemapError, match="DataHasValue element does not end in a Literal"):
        read_ontology(path)


def test_a_base_that_ends_in_a_hash_does_not_split_a_class(read):
    body = (
        '<owl:Class rdf:ID="Cat"><rdfs:subClassOf rdf:resource="#Pet"/></owl:Class>'
        '<owl:Class rdf:about="http://example.org/t#Pet"><rdfs:subClassOf rdf:resource="#Animal"/></owl:Class>'
    )
    ontology = read(rdf_xml(body).replace('example.org/t"', 'example.org/t#"'))
    assert list(map(ontology.show, ontology.classes)) == ["Animal", "Cat", "Pet"]
    assert ask(ontology, "Cat", "Animal")[0] == "entailed"


@pytest.mark.parametrize(
    ("value", "kind", "target", "verdict"),
    [("yes", "boolean", "d value false", "undetermined"), ("INF", "double", "d some double[> 1]", "entailed")],
)
def test_a_value_is_read_as_written(read, value, kind, target, verdict):
    ontology = read(
        rdf_xml(
            '<owl:DatatypeProperty rdf:about="#d"/><owl:Class rdf:about="#A"><rdfs:subClassOf><owl:Restriction>'
            f'<owl:onProperty rdf:resource="#d"/><owl:hasValue rdf:datatype="{XSD}{kind}">{value}</owl:hasValue>'
            "</owl:Restriction></rdfs:subClassOf></owl:Class>"
        )
    )
    assert ask(ontology, "A", target)[0] == verdict
    assert Reasoner(ontology).complete == (verdict == "entailed")


def test_a_class_that_an_unread_axiom_mentions_cannot_be_closed(read):
    ontology = read(
        rdf_xml(
            '<owl:Class rdf:about="#Cat"><rdfs:subClassOf rdf:resource="#Pet"/></owl:Class>'
            '<owl:Class rdf:about="#Fish"><rdfs:subclassOf rdf:resource="#Pet"/></owl:Class>'
            '<owl:Class rdf:about="#Rose"><rdfs:subClassOf rdf:resource="#Petal"/></owl:Class>'
        )
    )
    with pytest.raises(CemapError, match=r"Cannot close Pet.*Fish rdfs:subclassOf Pet"):
        Reasoner(ontology, [ontology.parse("Pet")])
    assert (
        Reasoner(ontology, [ontology.parse("Petal")]).verdict(observe(ontology, "Petal"), ontology.parse("Rose"))
        == "entailed"
    )
