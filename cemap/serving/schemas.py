"""The parts of the OpenAPI description that FastAPI cannot see, because the routes read their own bodies."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from cemap.explain.explanation import Explanation
from cemap.serving.bodies import MAX_INPUTS
from cemap.serving.catalogue import Listing


@dataclass(frozen=True)
class Error:
    detail: str


@dataclass(frozen=True)
class Failure:
    """One input of a batch that could not be explained."""

    status: Literal[400, 413]
    detail: str


@dataclass(frozen=True)
class Turn:
    """The agent's move. If the game was already over there is none."""

    board: str
    ending: Literal["X", "O", "draw"] | None
    cell: int | None
    picture: str | None  # what the agent saw, as a data URI
    explanation: Explanation | None


@dataclass(frozen=True)
class WhatIf:
    outputs: list[str]
    scores: list[float]  # expected after the changes
    actual: list[float]  # for the input as it is


CAUSES = {
    400: "The input or an option is wrong",
    401: "The token is missing or wrong",
    404: "There is no such bundle or sample",
    408: "The body came too slowly",
    413: "A limit of size was passed",
    422: "A parameter has the wrong form",
    503: "The queue is full, or a replica is being replaced. Try again",
}
FILE = {"type": "string", "format": "binary", "description": "An image, a text in UTF-8, or a .npy, .npz or JSON file"}
VALUES = {
    "type": ["array", "object", "string", "number", "boolean"],
    "description": "A text, a table's row by its columns, or numbers in the shape that /v1/bundles lists",
}


def errors(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": Error, "description": CAUSES[status]} for status in statuses}


def _body(schemas: dict[str, Any]) -> dict[str, Any]:
    content = {media_type: {"schema": schema} for media_type, schema in schemas.items()}
    return {"requestBody": {"required": True, "content": content}}


def _holding(key: str, schema: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": {key: schema}, "required": [key]}


def _several(item: dict[str, Any]) -> dict[str, Any]:
    return {"type": "array", "items": item, "minItems": 1, "maxItems": MAX_INPUTS}


_AS_FILE = {
    "multipart/form-data": _holding("file", FILE),
    "application/octet-stream": FILE,
    "text/plain": {"type": "string", "description": "For a network that reads text"},
}
ONE = _body(_AS_FILE | {"application/json": _holding("input", VALUES)})
MANY = _body(
    {
        "multipart/form-data": _holding("file", _several(FILE)),
        "application/json": _holding("inputs", _several({"description": "As the `input` of the route explain"})),
    }
)
_CHANGES = {"type": "object", "description": "Values for some of the labels' columns"}
_WITH_CHANGES = _holding("input", VALUES) | {"properties": {"input": VALUES, "changes": _CHANGES}}
CHANGED = _body({"application/json": _WITH_CHANGES} | _AS_FILE)
_CHANCE = {"type": "number", "minimum": 0, "maximum": 1}
PROBABILITIES = _body(
    {"application/json": _holding("probabilities", {"type": "object", "additionalProperties": _CHANCE})}
)


def narrow(description: dict[str, Any], listings: Sequence[Listing]) -> None:
    """Names the bundles, methods and concepts that are served."""
    choices = {
        "name": [each.name for each in listings],
        "method": sorted({method for each in listings for method in each.methods}),
    }
    for operations in description["paths"].values():
        for parameter in (each for operation in operations.values() for each in operation.get("parameters", ())):
            if parameter["name"] in choices:
                parameter["schema"] = {"type": "string", "enum": choices[parameter["name"]]}
    closed = {"type": "object", "additionalProperties": False}
    each_bundles = [
        closed | {"title": each.name, "properties": dict.fromkeys(each.concepts, _CHANCE), "required": each.concepts}
        for each in listings
    ]
    body = _body({"application/json": _holding("probabilities", {"anyOf": each_bundles})})
    description["paths"]["/v1/bundles/{name}/consequences"]["post"] |= body
