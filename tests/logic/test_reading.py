import codecs
import dataclasses
import gzip
import os
import pickle
import shutil
import socket
import subprocess
import sys

import owlready2
import pytest

from cemap.errors import CemapError
from cemap.logic import Reasoner, limits, read_ontology, write_ontology
from cemap.logic.functional import functional_syntax
from cemap.logic.syntax import OWL, RDF, RDFS, XSD
from tests.logic.conftest import BUILDINGS, PIZZA, ask
from tests.logic.random_ontologies import FLAVOURS, Generator

SYNTAXES = ["rdf-xml", "owl-xml", "turtle", "n-triples", "functional", "manchester"]
PREFIXES = "".join(f"@prefix {name}: <{iri}> .\n" for name, iri in {"owl": OWL, "rdfs": RDFS, "xsd": XSD}.items())
TURTLE = PREFIXES + "@prefix : <http://example.org/t#> .\n"


def rdf_xml(body, doctype=""):
    namespaces = f'xmlns:rdf="{RDF}" xmlns:rdfs="{RDFS}" xmlns:owl="{OWL}" xml:base="http://example.org/t"'
    return f'<?xml version="1.0"?>\n{doctype}\n<rdf:RDF {namespaces}>{body}</rdf:RDF>'


@pytest.fixture(autouse=True)
def _no_network(monkeypatch):
    def refuse(*_, **__):
        pytest.fail("reading an ontology used the network")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)


@pytest.fixture
def save(tmp_path):
    def write(content, name="ontology.owl"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


def shown(ontology):
    return [ontology.show(axiom) for axiom in ontology.axioms]


def unordered(item):
    """Writers shuffle the operands of `and`, `or` and the like."""
    if not dataclasses.is_dataclass(item):
        return frozenset(map(unordered, item)) if isinstance(item, tuple) else item
    fields = [unordered(getattr(item, field.name)) for field in dataclasses.fields(item)]
    if getattr(item, "kind", None) in ("SubClassOf", "SubPropertyOf"):
        fields.append(unordered(item.operands[0]))
    return type(item), *fields


@pytest.mark.parametrize("syntax", SYNTAXES)
def test_every_syntax_gives_the_same_ontology(pizza, syntax):
    ontology = read_ontology(PIZZA / f"{syntax}.owl")
    assert unordered(ontology.axioms) == unordered(pizza.axioms)
    assert (ontology.entities, ontology.labels) == (pizza.entities, pizza.labels)
    assert (len(ontology.classes), len(ontology.axioms)) == (28, 52)


@pytest.mark.parametrize("syntax", SYNTAXES)
def test_files_saved_on_windows_read_the_same(save, syntax):
    path = PIZZA / f"{syntax}.owl"
    messy = codecs.BOM_UTF8 + b"\r\n\r\n" + path.read_bytes().replace(b"\n", b"\r\n\r\n")
    assert read_ontology(save(messy)) == read_ontology(path)


@pytest.mark.parametrize("syntax", SYNTAXES)
def test_a_truncated_file_is_refused(save, syntax):
    content = (PIZZA / f"{syntax}.owl").read_bytes()
    with pytest.raises(CemapError, match=r"ontology\.owl: it is not (valid|well-formed)"):
        read_ontology(save(content[: content.index(b"MozzarellaTopping") - 2] + b"("))


@pytest.mark.parametrize("flavour", FLAVOURS)
def test_random_ontologies_survive_functional_syntax(save, flavour):
    for ontology in (Generator(seed, flavour).ontology() for seed in range(20)):
        assert unordered(read_ontology(save(functional_syntax(ontology))).axioms) == unordered(ontology.axioms)


def test_general_axioms_and_groups_of_disjoint_classes_are_read(buildings):
    assert {
        "has some Awning SubClassOf has some Door or has some Window",
        "has some Car DisjointWith has some Truck",
        "DisjointClasses: Commercial, Industrial, Residential",
    } <= set(shown(buildings))


def test_an_owlready2_ontology_with_an_import_is_read_and_can_be_stored(tmp_path):
    world = owlready2.World()
    base, main = world.get_ontology("http://example.org/base"), world.get_ontology("http://example.org/main")
    with base:

        class Animal(owlready2.Thing):
            label = owlready2.locstr('a "beast"', "en")

        class legs(Animal >> int, owlready2.FunctionalProperty):
            pass

    main.imported_ontologies.append(base)
    with main:

        class Biped(Animal):
            pass

        Biped.equivalent_to.append(legs.value(2))

    ontology = read_ontology(main)
    assert ask(ontology, "legs value 4", "Biped")[0] == "refuted"
    assert ontology.labels == (("http://example.org/base#Animal", 'a "beast"'),)
    assert read_ontology(write_ontology(ontology, tmp_path)) == ontology
    with pytest.raises(CemapError, match="Call its load"):
        read_ontology(world.get_ontology("http://example.org/unloaded"))


def test_a_file_loaded_by_owlready2_gives_the_same_ontology(buildings):
    assert read_ontology(owlready2.World().get_ontology(BUILDINGS.as_uri()).load()) == buildings


def test_protege_entities_and_the_short_forms_of_rdf_xml(save):
    body = """<owl:Class rdf:about="&t;Cat" rdfs:label="house cat">
        <rdfs:subClassOf rdf:parseType="Resource">
            <owl:onProperty rdf:resource="&t;eats"/><owl:someValuesFrom rdf:resource="&t;Fish"/>
        </rdfs:subClassOf></owl:Class>"""
    doctype = '<!DOCTYPE rdf:RDF [<!ENTITY site "http://example.org"><!ENTITY t "&site;/t#">]>'
    ontology = read_ontology(save(rdf_xml(body, doctype)))
    assert shown(ontology) == ["Cat SubClassOf eats some Fish"]
    assert ontology.labels == (("http://example.org/t#Cat", "house cat"),)


def test_entities_in_owl_xml(save):
    body = '<SubClassOf><Class IRI="&t;A"/><Class abbreviatedIRI="owl:Nothing"/></SubClassOf>'
    doctype = '<!DOCTYPE Ontology [<!ENTITY t "http://example.org/t#">]>'
    assert shown(read_ontology(save(f'{doctype}<Ontology xmlns="{OWL}">{body}</Ontology>'))) == ["A SubClassOf Nothing"]


@pytest.mark.parametrize(
    ("turtle", "axiom"),
    [
        (":A owl:unionOf (:B :C) .", "A EquivalentTo B or C"),
        (':A rdfs:subClassOf [owl:onProperty :d; owl:hasValue "x"@EN] .', 'A SubClassOf d value "x"@en'),
        (
            ":A rdfs:subClassOf [owl:onProperty [owl:inverseOf :r]; owl:cardinality 1] .",
            "A SubClassOf inverse r exactly 1",
        ),
        (":r owl:propertyChainAxiom (:r :s) .", "r o s SubPropertyOf r"),
        (":d a owl:DatatypeProperty . :i :d 3; :note 4 .", "i d 3"),
        (
            "[a owl:NegativePropertyAssertion; owl:sourceIndividual :i; "
            "owl:assertionProperty :r; owl:targetIndividual :j] .",
            "not i r j",
        ),
        (":A a owl:Class; rdfs:subclassOf :B .", "Unread: A rdfs:subclassOf B"),
        (":A a owl:Class; :subClassOf :B .", "Unread: A subClassOf B"),
        (":A rdfs:subClassOf [owl:onProperty :r] .", "Unread: A rdfs:subClassOf [owl:onProperty r]"),
        ("[owl:members (:A :B)] .", "Unread: [owl:members [rdf:first A; rdf:rest [...]]] owl:members"),
        (
            ":A rdfs:subClassOf [owl:onProperty :r; owl:minCardinality 1; owl:maxCardinality 2] .",
            "Unread: A rdfs:subClassOf",
        ),
        ("[a owl:Restriction; owl:onProperty :r] .", "Unread: [owl:onProperty r]"),
    ],
)
def test_each_logical_triple_is_read_or_reported(save, turtle, axiom):
    ontology = read_ontology(save(TURTLE + turtle))
    (found,) = shown(ontology)
    assert found.startswith(axiom)
    assert not (axiom.startswith("Unread") and Reasoner(ontology).complete)


@pytest.mark.parametrize(
    ("frames", "axioms"),
    [
        ("class: A subclassof: B AND r SOME C", ["A SubClassOf B and r some C"]),
        ("Class: A SubClassOf: r min 2 and B that r some Thing", ["A SubClassOf r min 2 and B and r some Thing"]),
        (
            'Class: A SubClassOf: Nothing Class: B SubClassOf: d value "that Thing"',
            ["A SubClassOf Nothing", 'B SubClassOf d value "that Thing"'],
        ),
        ("Class: A SubClassOf: d some integer, d max 1", ["A SubClassOf d max 1", "A SubClassOf d some xsd:integer"]),
        ("Class: string SubClassOf: r some string", ["string SubClassOf r some string"]),
    ],
)
def test_manchester_as_people_type_it(save, frames, axioms):
    ontology = read_ontology(save(frames))
    assert sorted(shown(ontology)) == axioms
    assert len({entity.iri for entity in ontology.entities}) == len(ontology.entities)
    assert not any(entity.iri.endswith("hing") for entity in ontology.classes)


def test_annotations_and_the_top_property_leave_the_reasoner_complete(save):
    turtle = """:note a owl:AnnotationProperty; rdfs:range xsd:string; rdfs:subPropertyOf rdfs:comment .
        :A a owl:Class; :note "x"; <http://purl.org/dc/terms/created> "soon"^^xsd:date; owl:deprecated true .
        :r a owl:ObjectProperty; rdfs:subPropertyOf owl:topObjectProperty ."""
    assert Reasoner(read_ontology(save(TURTLE + turtle))).complete


def importing(iri, body=""):
    return f"{TURTLE}<http://example.org/main> a owl:Ontology; owl:imports <{iri}> . {body}"


PART = "Prefix: : <http://example.org/t#>\nOntology: <http://example.org/part>\nImport: <http://example.org/main>\n"
PART += "DataProperty: weight\nClass: B SubClassOf: C"
CATALOG = """<catalog xmlns="urn:oasis:names:tc:entity:xmlns:xml:catalog"><group>
    <uri name="http://example.org/part" uri="lib/my%20copy.owl"/></group></catalog>"""


@pytest.mark.parametrize(
    ("iri", "name"),
    [
        ("http://example.org/part", "any-name.owl"),
        ("http://example.org/part", "lib/my copy.owl"),
        ("https://example.org/download/parts.owl", "parts.owl"),
        ("lib/relative.owl", "lib/relative.owl"),
    ],
)
def test_imports_are_found_locally_and_stored_with_the_ontology(save, tmp_path, iri, name):
    save(PART, name)
    save("not an ontology", "notes.xml")
    if " " in name:
        save(CATALOG, "catalog-v001.xml")
    ontology = read_ontology(
        save(importing(iri, ":A rdfs:subClassOf :B, [owl:onProperty :weight; owl:cardinality 1]."))
    )
    assert ask(ontology, "A", "C and weight some rdfs:Literal")[0] == "entailed"
    stored = write_ontology(ontology, tmp_path / "bundle" / "ontology")
    moved = shutil.move(stored.parent, tmp_path / "bundle" / "moved") / stored.name
    assert read_ontology(moved).fingerprint == ontology.fingerprint
    assert sorted(path.name for path in moved.parent.iterdir()) == ["catalog-v001.xml", "import-1.owl", "ontology.owl"]


def test_a_gzipped_import_is_found(save, tmp_path):
    (tmp_path / "part.owl.gz").write_bytes(gzip.compress(PART.encode()))
    ontology = read_ontology(save(importing("http://example.org/part", ":A rdfs:subClassOf :B.")))
    assert ask(ontology, "A", "C")[0] == "entailed"


def test_a_missing_import_is_named(save):
    path = save(
        rdf_xml('<owl:Ontology rdf:about=""><owl:imports rdf:resource="http://example.org/gone"/></owl:Ontology>')
    )
    with pytest.raises(CemapError, match=r"imports <http://example\.org/gone>.*never downloads"):
        read_ontology(path)


@pytest.mark.parametrize(
    ("content", "what"),
    [
        ("", "empty"),
        ("\n# only a comment\n", "empty"),
        ("<!DOCTYPE html><html><body>404</body></html>", "an HTML page"),
        ('{"@context": {}, "@id": "x"}', "JSON-LD"),
        ('{"a": 1}', "JSON"),
        ("file,Car\na.png,1\n", "a table such as CSV"),
        ("[study]\nseed = 1\n", "a settings file"),
        ("Dear reader", "plain text"),
        ("<note>hello</note>", "XML of another kind"),
        ("<http://a.example/x> <http://a.example/knows> <http://a.example/y> .", "RDF data without any OWL"),
        (b"\x89PNG\r\n", "a PNG image"),
        (b"\x80\x02\x00\x01", "binary data"),
        (TURTLE.encode("utf-16"), "UTF-16"),
    ],
)
def test_a_file_that_is_not_an_ontology_is_called_what_it_is(save, content, what):
    with pytest.raises(CemapError, match=f"appears to be {what}"):
        read_ontology(save(content))


def laughs():
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    return rdf_xml(
        "<owl:Class><rdfs:label>&e9;</rdfs:label></owl:Class>", f'<!DOCTYPE r [<!ENTITY e0 "ha">{entities}]>'
    )


def doubling():
    nodes = "".join(f"_:n{n} owl:unionOf (_:n{n + 1} _:n{n + 1}) ." for n in range(40))
    return f"{TURTLE}:A rdfs:subClassOf _:n0 . {nodes} _:n40 owl:complementOf :B ."


DEEP = 20_000
REFUSED = {
    "entity expansion": (laughs(), "expands past the limit"),
    "repeated entity": (rdf_xml("&e;" * 30_000, f'<!DOCTYPE r [<!ENTITY e "{"x" * 1900}">]>'), "expand past the limit"),
    "external entity": (rdf_xml("&e;", '<!DOCTYPE r [<!ENTITY e SYSTEM "other.txt">]>'), "refers to another file"),
    "external DTD": (rdf_xml("", '<!DOCTYPE r SYSTEM "other.dtd">'), "refers to another file"),
    "deep XML": (rdf_xml("<owl:Class><owl:complementOf>" * DEEP), "nested more than"),
    "deep OWL/XML": (f'<Ontology xmlns="{OWL}">{"<A>" * 500}{"</A>" * 500}</Ontology>', "nested more than"),
    "deep Turtle": (f"{TURTLE}:A rdfs:subClassOf {'[owl:complementOf ' * DEEP}:B{']' * DEEP} .", "nested more than"),
    "deep functional": (f"Ontology(SubClassOf(:A {'ObjectComplementOf(' * DEEP}:B{')' * DEEP}))", "nested more than"),
    "deep Manchester": (f"Ontology:\nClass: A SubClassOf: {'r SOME NOT ' * DEEP}B", "nested more than"),
    "just too deep": (f"Ontology:\nClass: A SubClassOf: {'r some ' * 51}B", "nested more than 50"),
    "circular": (f"{TURTLE}:A rdfs:subClassOf _:x . _:x owl:complementOf _:x .", "nested more than"),
    "doubling": (doubling(), "share blank nodes"),
    "cardinality": (f"{TURTLE}:A rdfs:subClassOf [owl:onProperty :r; owl:cardinality 10000000000] .", "cardinality"),
    "endless quotes": ("Class: A SubClassOf: d value " + '"\\' * 300_000, "not valid Manchester"),
    "Latin-1": (f'{TURTLE}:A rdfs:label "café" .'.encode("latin-1"), "line 5 is not UTF-8"),
    "missing colon": ("Ontology:\nClass: A\n  SubClassOf B\n", "line 3.*SubClassOf B"),
    "unknown prefix": (f"{TURTLE}x:A a owl:Class .", "line 5"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_refusals_name_the_cause(save, name):
    content, cause = REFUSED[name]
    with pytest.raises(CemapError, match=cause):
        read_ontology(save(content))


def test_a_file_that_is_too_large_or_absent(save, tmp_path):
    path = save(TURTLE)
    os.truncate(path, limits.FILE_BYTES + 1)
    for source, cause in ((path, "may hold 20 MB"), (tmp_path, "directory"), (tmp_path / "no.owl", "No such file")):
        with pytest.raises(CemapError, match=cause):
            read_ontology(source)
    with pytest.raises(CemapError, match="Download it first"):
        read_ontology("https://example.org/pizza.owl")


def test_the_fingerprint_follows_the_content_and_not_the_process(save, pizza):
    paths = [str(PIZZA / f"{syntax}.owl") for syntax in SYNTAXES]
    script = f"from cemap.logic import read_ontology; print(*(read_ontology(p).fingerprint for p in {paths}))"
    other = subprocess.check_output(
        [sys.executable, "-c", script], text=True, env={**os.environ, "PYTHONHASHSEED": "1"}
    )
    assert other.split() == [read_ontology(path).fingerprint for path in paths]
    text = (PIZZA / "manchester.owl").read_text()
    for old, new in (("min 3", "min 4"), ("Italian pizza", "pizza from Italy")):
        assert read_ontology(save(text.replace(old, new))).fingerprint != pizza.fingerprint


def test_an_ontology_pickles_without_its_parser(buildings):
    pickled = pickle.dumps(buildings)
    assert pickle.loads(pickled).parse("has some Car") == buildings.parse("has some Car")
    assert b"owlready2" not in pickled
