"""The forms of a request's body: a file's bytes, multipart files, or JSON."""

import asyncio
import json
import math
from collections.abc import AsyncGenerator
from typing import Any

from fastapi import HTTPException
from python_multipart.multipart import parse_options_header
from starlette.datastructures import Headers, UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect, Request

from cemap.errors import CemapError
from cemap.inputs.files import MAX_BYTES, TooLargeError
from cemap.inputs.images import MAX_PIXELS, pixel_count
from cemap.networks.inputs import Batch, Input

MAX_INPUTS, MAX_BATCH_PIXELS = 256, 4 * MAX_PIXELS  # in a batch
MAX_SECONDS = 60  # for a body to arrive
SLIGHT = 2**16  # bytes, and pixels
MULTIPART, JSON = b"multipart/form-data", b"application/json"
TOO_MANY = f"A batch may have at most {MAX_INPUTS} inputs."
TOO_LARGE = f"The body is larger than the limit of {MAX_BYTES // 2**20} MiB."


def mebibytes(request: Request) -> int:
    """At least 1. A body of unknown length is taken to be the largest."""
    size = int(request.headers.get("content-length", MAX_BYTES * ("transfer-encoding" in request.headers)))
    if size > MAX_BYTES:
        raise TooLargeError(TOO_LARGE)
    return max(1, math.ceil(size / 2**20))


async def read_body(request: Request) -> bytes:
    body = bytearray()
    try:
        async with asyncio.timeout(MAX_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > MAX_BYTES:
                    raise TooLargeError(TOO_LARGE)
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, f"The whole body did not arrive within {MAX_SECONDS} seconds.") from None
    if not body:
        raise CemapError("The body is empty. Send a file, a multipart `file`, or JSON.")
    return bytes(body)


def is_slight(body: bytes, content_type: str) -> bool:
    """Whether it takes less time to decode than to hand to a thread."""
    kind = parse_options_header(content_type)[0].lower()
    if len(body) > SLIGHT or kind == MULTIPART:  # a form is parsed in a thread only
        return False
    return kind == JSON or 0 < pixel_count(body) <= SLIGHT


def one_input(body: bytes, content_type: str) -> Any:
    """It must still pass through `prepared`."""
    kind = parse_options_header(content_type)[0].lower()
    if kind == MULTIPART:
        first, *others = _files(body, content_type)
        if others:
            raise CemapError("The form has several files. Send one, or use the route explain-batch.")
        return first
    return member(body, "input", '{"input": ...}') if kind == JSON else body


def many_inputs(body: bytes, content_type: str) -> list[Any]:
    """Each must still pass through `prepared`."""
    if parse_options_header(content_type)[0].lower() == MULTIPART:
        files = _files(body, content_type)
        if sum(count for count in map(pixel_count, files) if count <= MAX_PIXELS) > MAX_BATCH_PIXELS:
            raise TooLargeError(f"Together the images have more than the limit of {MAX_BATCH_PIXELS:,} pixels.")
        return list(files)
    inputs = member(body, "inputs", '{"inputs": [...]}, or a multipart form with each input as a `file`')
    if not isinstance(inputs, list) or not inputs:
        raise CemapError("inputs must be a list of at least one input.")
    if len(inputs) > MAX_INPUTS:
        raise TooLargeError(TOO_MANY)
    return inputs


def prepared(x: Any, spec: Input) -> Batch:
    """Unless the network reads text, a string would be taken for a path on the server."""
    if x is None or (isinstance(x, str) and spec.form != "text"):
        wanted = {"text": "a string", "table": "an object with a value for each column"}
        raise CemapError(
            f"An input in JSON must be {wanted.get(spec.form, 'an array of numbers, or an object of such')}."
        )
    return spec.prepare(x)


def member(body: bytes, key: str, example: str) -> Any:
    try:
        content = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise CemapError(f"The body is not valid JSON: {error}. Send {example}.") from None
    if not isinstance(content, dict) or key not in content:
        raise CemapError(f"The body has no {key}. Send {example}.")
    return content[key]


def _files(body: bytes, content_type: str) -> list[bytes]:
    """For a decoder's thread, which has no event loop of its own."""

    async def chunks() -> AsyncGenerator[bytes, None]:
        yield body

    parser = MultiPartParser(Headers({"content-type": content_type}), chunks(), max_files=MAX_INPUTS)
    parser.spool_max_size = MAX_BYTES
    try:
        parts = asyncio.run(parser.parse()).multi_items()
    except MultiPartException as error:
        if error.message.startswith("Too many files"):
            raise TooLargeError(TOO_MANY) from None
        raise CemapError(f"The multipart form is damaged: {error.message}") from None
    if b"--" + parse_options_header(content_type)[1][b"boundary"] + b"--" not in body:  # which the parser lets pass
        raise CemapError("The multipart form is cut short.")
    if not (files := [part for name, part in parts if name in ("file", "files") and isinstance(part, UploadFile)]):
        raise CemapError("The form has no file named `file`. With curl, use -F file=@IMAGE.png.")
    return [part.file.read() for part in files]
