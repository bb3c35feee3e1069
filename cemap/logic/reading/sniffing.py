"""Tells the syntax of a file from its first characters, since Protégé calls all of them `.owl`."""

import codecs
import re

from cemap.logic.reading.document import Unreadable

SYNTAXES = "RDF/XML, OWL/XML, Turtle, N-Triples, OBO, functional or Manchester syntax"

_SIGNATURES = {
    b"%PDF": "a PDF document",
    b"PK\x03\x04": "a zip archive",
    b"\x89PNG": "a PNG image",
    b"\xff\xd8\xff": "a JPEG image",
    b"PAR1": "a Parquet table",
    b"SQLite format": "an SQLite database",
    b"version https://git-lfs": "a Git LFS pointer to a file that was not fetched",
    codecs.BOM_UTF16_LE: "UTF-16 text instead of UTF-8",
    codecs.BOM_UTF16_BE: "UTF-16 text instead of UTF-8",
}
_COMMENTS = re.compile(rb"(?:\s+|[#!][^\r\n]*)*+")
_BEGINNINGS = {
    "OBO": rb"(format|data)-version:|(?-i:ontology: [\w/.-]+\s)|(?-i:\[(Term|Typedef)\])\s+id:",
    "functional": rb"(Prefix|Ontology)\s*\(",
    "Manchester": rb"(Prefix|Ontology|Class|\w+Property|Individual|\w+Classes):\s",
    "XML": rb"<[?!]|<[\w.-]+(:[\w.-]+)?(\s|/>|>(?!\s*(a\s|<\w+:/|\w*:\w)))",
    "Turtle": rb"@?(prefix|base)\s|<[^\s<>]*>|_:\w|\[\s*\]?\s*(a\s|<|\w*:)|\w*:\w+\s+(a\s|\w*:\w)",
}
_OTHER_TEXT = {
    rb'[\[{].*?"@(context|id|graph)"': "JSON-LD",
    rb'\{|\[\s*[\[{"\d\]]': "JSON",
    rb"[^\n]*[,;\t][^\n]*\n[^\n]*[,;\t]": "a table such as CSV",
    rb"\[[\w.-]+\]|\w+\s*=": "a settings file such as TOML",
}


def sniff(content: bytes) -> str:
    """One of XML, Turtle (which includes N-Triples), functional, Manchester and OBO."""
    for signature, what in _SIGNATURES.items():
        if content.startswith(signature):
            raise not_an_ontology(what)
    skipped = _COMMENTS.match(content)
    head = content[skipped.end() if skipped else 0 :][:2000]
    if not head:
        raise not_an_ontology("empty, apart from comments" if content.strip() else "empty")
    if b"\0" in head:
        raise not_an_ontology("binary data")
    if re.match(rb"<!doctype html|<html", head, re.IGNORECASE):
        raise not_an_ontology("an HTML page")
    for syntax, beginning in _BEGINNINGS.items():
        if re.match(beginning, head, re.IGNORECASE):
            return syntax
    guesses = (what for pattern, what in _OTHER_TEXT.items() if re.match(pattern, head, re.DOTALL))
    raise not_an_ontology(next(guesses, "plain text"))


def not_an_ontology(what: str) -> Unreadable:
    return Unreadable(f"it appears to be {what}. Give an OWL ontology, saved in {SYNTAXES}.")
