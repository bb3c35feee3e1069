"""Every limit on input and effort, in one place. docs/reasoner.md and docs/ontologies.md list them for users."""

FILE_BYTES = 20_000_000  # an ontology with its imports
ENTITY_CHARACTERS = 2_000  # one XML entity, expanded
EXPANDED_CHARACTERS = 40_000_000  # all uses of XML entities in a file
ENTITIES = 2_000
XML_DEPTH = 5_000  # RDF/XML nests two elements for each item in a list of values
IMPORTS = 100  # files in one ontology
NESTING = 50  # levels in a class expression
EXPRESSION_CHARACTERS = 10_000  # one typed expression
TERMS_PER_TRIPLE = 20  # in all expressions of an RDF file, once its shared blank nodes are written out
CARDINALITY = 1_000_000  # the number in `min`, `max` and `exactly`
OBSERVATIONS = 1_000  # in one question
CASE_CHARACTERS = 1_000_000  # one line of a file of questions

# Past these, a question's answer is "unknown".
COUNTED_SUCCESSORS = 200  # related things that must be counted against a `max` at once
CHAIN_LENGTH = 120  # things that each require a further, different thing
EFFORT = 2_000_000  # units of solver work; see effort.py
ONTOLOGY_EFFORT = 3 * EFFORT  # to check, once, that the ontology and its individuals are consistent
SEARCH_EFFORT = EFFORT // 4  # for further justifications, and for changes that would entail a target
JUSTIFIED_CLASSES = 25  # `check` explains this many unsatisfiable classes, and only names the rest
UNSETTLED_CLASSES = 10  # after this many, `check` tries no more

LARGE = 3_000  # a heavier ontology is saturated before any search; coverage.py weighs its axioms
FAR_REACHING = 12  # with more such restrictions, a large ontology is saturated briefly; see saturation.py
COMPARED_AXIOMS = 1_000  # in a larger ontology, a justification is still minimal, but not chosen for being short
HERMIT_SECONDS = 120
