"""The routes under /v1. Their docstrings and types are the OpenAPI description."""

import json
import tempfile
from collections.abc import Sequence
from dataclasses import asdict
from typing import Annotated, Any, Literal
from urllib.parse import quote

from fastapi import APIRouter, Depends, HTTPException, Path, Query, Request, Response
from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from cemap.domains.tictactoe import game
from cemap.domains.tictactoe.concepts import ACTIONS, labels
from cemap.errors import CemapError
from cemap.explain.consequences import Consequences
from cemap.explain.explanation import Explanation
from cemap.explain.options import METHODS, Options
from cemap.inputs.images import data_uri
from cemap.logic import Ontology, export
from cemap.networks.inputs import Batch, Input, Preview
from cemap.serving import bodies, schemas
from cemap.serving.batcher import ask
from cemap.serving.catalogue import Listing, Sample
from cemap.serving.schemas import Failure, Turn, WhatIf, errors
from cemap.serving.service import Service
from cemap.surrogates.explaining.explanation import SurrogateExplanation

PREVIEW = 448  # pixels, at most
WITH_BODY = errors(400, 404, 408, 413, 422, 503)
JSON = "application/json"
SYNTAXES = {"ttl": "text/turtle", "owl": "application/rdf+xml", "ofn": "text/owl-functional"}
Omitted = SkipJsonSchema[None]  # a query cannot spell null

router = APIRouter(prefix="/v1/bundles")


async def asked(
    output: Annotated[str | Omitted, Query(description="The output to explain; by default the highest-scoring")] = None,
    why_not: Annotated[str | Omitted, Query(description="A class or action that was not chosen")] = None,
    legal: Annotated[Sequence[str], Query(description="The actions allowed, repeated or with commas")] = (),
    method: Annotated[str | Omitted, Query(description=f"One of {', '.join(METHODS)}, if the bundle has it")] = None,
    heat_maps: Annotated[
        bool, Query(description="Adds a map or highlights for each cited concept, or a soft tree's picture")
    ] = False,
) -> Options:
    allowed = ",".join(legal) if legal else None
    return Options(output=output, why_not=why_not, legal=allowed, method=method, heat_maps=heat_maps)


@router.get("")
async def bundles(request: Request) -> list[Listing]:
    """List the bundles, with their inputs, outputs, concepts and held-out figures."""
    return [each.listing for each in _service(request).bundles.values()]


@router.post(
    "/{name}/explain", response_model=Explanation | SurrogateExplanation, responses=WITH_BODY, openapi_extra=schemas.ONE
)
async def explain(name: str, request: Request, options: Annotated[Options, Depends(asked)]) -> Response:
    """Explain the network's output for one input."""
    service = _service(request)
    spec = service.bundle(name).input
    async with service.admitted(request) as body:
        given = body, _content_type(request), spec
        is_slight = spec.form != "text" and bodies.is_slight(*given[:2])
        x = _prepared(*given) if is_slight else await service.decoded(_prepared, *given)
        return Response(await service.explain(name, x, options), media_type=JSON)


@router.post(
    "/{name}/explain-batch",
    response_model=list[Explanation | SurrogateExplanation | Failure],
    responses=WITH_BODY,
    openapi_extra=schemas.MANY,
)
async def explain_batch(name: str, request: Request, options: Annotated[Options, Depends(asked)]) -> Response:
    """Explain several inputs. Each gets an explanation or an error, in order."""
    service, held = _service(request), bodies.mebibytes(request)
    service.bundle(name)
    async with service.admitted(request) as body:
        inputs = await service.decoded(bodies.many_inputs, body, _content_type(request))
        with service.queue.places(max(0, len(inputs) - held), held):
            answers = await service.explain_each(name, inputs, options)
    return Response(f"[{','.join(answers)}]", media_type=JSON)


@router.post("/{name}/what_if", responses=WITH_BODY, openapi_extra=schemas.CHANGED)
async def what_if(
    name: str,
    request: Request,
    change: Annotated[Sequence[str], Query(description="COLUMN=VALUE, for an input that is sent as a file")] = (),
) -> WhatIf:
    """Give the scores that the network is expected to give, had an input's labels differed in the stated way."""
    service = _service(request)
    served = service.bundle(name)
    async with service.admitted(request) as body:
        x, changes = await service.decoded(_changed, body, _content_type(request), served.input, change)
        actual, scores = await service.batcher.what_if(name, x, changes)
    return WhatIf(served.listing.outputs, scores, actual)


@router.get(
    "/{name}/ontology",
    response_class=Response,
    responses={200: {"content": {kind: {} for kind in SYNTAXES.values()}}, **errors(400, 404, 422, 503)},
)
async def ontology(name: str, request: Request, syntax: Literal["ttl", "owl", "ofn"] = "ttl") -> Response:
    """Give the ontology that explanations rest on, learned rules included, as a file that Protégé opens."""
    service = _service(request)
    if not (served := service.bundle(name)).listing.concepts:
        raise HTTPException(404, f"{name} explains by surrogates alone, and has no ontology.")
    with service.queue.places(1):
        content = await service.decoded(_exported, served.ontology, syntax)
    attachment = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}.{syntax}"}
    return Response(content, headers=attachment, media_type=SYNTAXES[syntax])


@router.post("/{name}/consequences", responses=WITH_BODY, openapi_extra=schemas.PROBABILITIES)
async def consequences(name: str, request: Request) -> Consequences:
    """Say what the ontology concludes from a probability for each concept. The network does not run."""
    service = _service(request)
    concepts = service.bundle(name).listing.concepts
    async with service.admitted(request) as body:
        given = await service.decoded(_probabilities, body, concepts)
        return await ask(service.batcher.reasoner.consequences, name, given)


@router.post("/{name}/preview", responses=WITH_BODY, openapi_extra=schemas.ONE)
async def preview_input(name: str, request: Request) -> Preview:
    """Show an input as the network gets it, after turning, scaling and cropping."""
    service = _service(request)
    spec = service.bundle(name).input
    async with service.admitted(request) as body:
        return await service.decoded(lambda: spec.preview(_prepared(body, _content_type(request), spec), PREVIEW))


@router.get("/{name}/samples", responses=errors(404, 422))
async def samples(name: str, request: Request) -> list[Sample]:
    """List some held-out inputs from the bundle's run."""
    return [each for each, _ in _service(request).bundle(name).samples]


@router.get(
    "/{name}/samples/{number}",
    response_class=Response,
    responses={200: {"content": {"application/octet-stream": {"schema": schemas.FILE}}}, **errors(404, 422)},
)
async def sample(name: str, number: Annotated[int, Path(ge=0)], request: Request) -> Response:
    """Give a sample's file, by its place in the list."""
    if number >= len(found := _service(request).bundle(name).samples):
        raise HTTPException(404, f"{name} has {len(found)} samples, numbered from 0.")
    return Response(found[number][1], media_type="application/octet-stream")


@router.get("/{name}/move", response_model=Turn, responses=errors(400, 404, 422, 503))
async def move(
    name: str,
    request: Request,
    board: Annotated[str, Query(pattern=r"^[XO.]{9}$", description="Row by row, with a full stop for a free cell")],
    why_not: Annotated[Annotated[int, Field(ge=0, le=8)] | Omitted, Query(description="Another cell")] = None,
) -> Response:
    """Let a tic-tac-toe agent move as X, and explain that move."""
    service = _service(request)
    if not (served := service.bundle(name)).boards:
        raise HTTPException(404, f"{name} does not play tic-tac-toe.")
    turn = asdict(Turn(board, _ending(board), None, None, None))
    if picture := served.boards.get(board):
        with service.queue.places(1):
            options = Options(why_not=why_not, legal=game.moves(board), truth=labels(board))
            explanation = json.loads(await service.explain(name, served.input.prepare(picture), options))
        cell = ACTIONS.index(explanation["output"]["concept"])
        after = game.after(board, cell)
        turn = asdict(Turn(after, _ending(after), cell, data_uri("image/png", picture), explanation))
    elif game.moves(board) or board not in game.boards():
        raise CemapError(f"{board} is not a position in which X, who moves first, has the turn.")
    return Response(json.dumps(turn), media_type=JSON)


def _service(request: Request) -> Service:
    return request.app.state.service


def _content_type(request: Request) -> str:
    return request.headers.get("content-type", "")


def _prepared(body: bytes, content_type: str, spec: Input) -> Batch:
    return bodies.prepared(bodies.one_input(body, content_type), spec)


def _changed(body: bytes, content_type: str, spec: Input, query: Sequence[str]) -> tuple[Batch, dict[str, Any]]:
    example = '{"input": ..., "changes": {"COLUMN": "VALUE"}}, or a file with ?change=COLUMN=VALUE'
    if query:
        return _prepared(body, content_type, spec), {
            column: value for column, _, value in (each.partition("=") for each in query)
        }
    if not isinstance(changes := bodies.member(body, "changes", example), dict):
        raise CemapError(f"changes must be an object of the labels' columns and values. Send {example}.")
    return bodies.prepared(bodies.member(body, "input", example), spec), changes


def _exported(ontology: Ontology, syntax: str) -> bytes:
    with tempfile.TemporaryDirectory() as scratch:
        return export(ontology, f"{scratch}/ontology.{syntax}").read_bytes()


def _probabilities(body: bytes, concepts: list[str]) -> dict[str, float]:
    given = bodies.member(body, "probabilities", '{"probabilities": {"CONCEPT": 0.9, ...}}')
    if not isinstance(given, dict) or given.keys() != set(concepts):
        raise CemapError(f"probabilities must be an object with exactly these keys: {', '.join(concepts)}.")
    if not all(type(each) in (int, float) and 0 <= each <= 1 for each in given.values()):
        raise CemapError("Each probability must be a number from 0 to 1.")
    return given


def _ending(board: game.Board) -> Any:
    return None if game.moves(board) else game.winner(board) or "draw"
