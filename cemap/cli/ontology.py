"""Show a bundle's learned rules, save its ontology to edit, or give it an edited one."""

import argparse
from pathlib import Path

from cemap.errors import CemapError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bundle", type=Path, metavar="BUNDLE")
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--save", type=Path, metavar="FILE", help="a .ttl, .owl or .ofn file, which Protégé opens")
    action.add_argument("--use", metavar="FILE", help="an ontology for the same mappers; the stored audit is dropped")
    parser.add_argument("--out", type=Path, metavar="DIR", help="for the bundle with that ontology")


def run(arguments: argparse.Namespace) -> None:
    if bool(arguments.use) != bool(arguments.out):
        raise CemapError("--use and --out go together: the ontology, and the folder for the bundle that has it.")

    from cemap.bundle.bundle import copy_with_ontology, read_attachments
    from cemap.bundle.manifest import current_copy, open_manifest
    from cemap.explain.justifier import Justifier
    from cemap.fitting.editing import adopted
    from cemap.labels.attributes import attributes_for, stored_attributes
    from cemap.logic import export, read_ontology
    from cemap.rules.learning.record import Record

    folder = current_copy(arguments.bundle.expanduser())
    manifest = open_manifest(folder)
    ontology, outputs = read_ontology(folder / manifest.ontology), manifest.network.output
    concepts, attachments = [card.concept for card in manifest.mappers], read_attachments(folder, manifest)
    attributes = attributes_for(concepts, stored_attributes(manifest.origin))
    if arguments.save:
        print(f"Saved {export(ontology, arguments.save.expanduser())}")
    elif arguments.use:
        new = adopted(
            read_ontology(arguments.use), ontology, outputs.concepts, outputs.exclusive, attributes, attachments
        )
        copy_with_ontology(folder, new, arguments.out.expanduser())
        print(f"Saved {arguments.out}. Measure its reasons with `cemap audit`.")
    else:
        justifier = Justifier(ontology, outputs, concepts, manifest.min_belief, attributes, Record.among(attachments))
        print("\n".join(justifier.rule_lines()) or "It has no learned rules. --save writes its ontology to a file.")
