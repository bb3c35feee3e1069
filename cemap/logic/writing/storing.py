"""Stores an ontology as the files that it was read from, so that later releases, and Protégé, can open it.

The format: `ontology.owl` is the main file, byte for byte, in whatever syntax it had. Its imports are `import-1.owl`,
`import-2.owl` and so on, and `catalog-v001.xml` maps their IRIs to those names.
"""

from pathlib import Path
from xml.etree import ElementTree

from cemap.logic.ontology import Ontology
from cemap.logic.reading.imports import CATALOG, CATALOG_NAMESPACE


def write_ontology(ontology: Ontology, folder: Path) -> Path:
    """Returns the main file, for `read_ontology`. The folder may then be moved."""
    assert ontology.sources, "only an ontology that was read can be stored"
    folder.mkdir(parents=True, exist_ok=True)
    catalog = ElementTree.Element("catalog", xmlns=CATALOG_NAMESPACE, prefer="public")
    for number, source in enumerate(ontology.sources):
        name = f"import-{number}.owl" if number else "ontology.owl"
        (folder / name).write_bytes(source.content)
        for iri in source.imported_as:
            ElementTree.SubElement(catalog, "uri", name=iri, uri=name)
    if len(catalog):
        ElementTree.indent(catalog)
        ElementTree.ElementTree(catalog).write(folder / CATALOG, encoding="utf-8", xml_declaration=True)
    return folder / "ontology.owl"
