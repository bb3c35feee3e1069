"""The three forms of a request's body: an image's bytes, a multipart `file`, or JSON."""

import json
from typing import Any

from starlette.datastructures import UploadFile
from starlette.requests import Request

from cemap.errors import CemapError
from cemap.explain.images import MAX_BYTES, TooLargeError

_BINARY = {"type": "string", "format": "binary"}
OPENAPI = {
    "required": True,
    "content": {
        "multipart/form-data": {"schema": {"type": "object", "properties": {"file": _BINARY}, "required": ["file"]}},
        "application/octet-stream": {"schema": _BINARY},
        "application/json": {
            "schema": {
                "type": "object",
                "properties": {"input": {"type": ["array", "object", "number"]}},
                "required": ["input"],
            }
        },
    },
}


async def read_body(request: Request) -> bytes:
    too_large = TooLargeError(f"The body is larger than the limit of {MAX_BYTES // 2**20} MiB.")
    if int(request.headers.get("content-length", 0)) > MAX_BYTES:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BYTES:
            raise too_large
    if not body:
        raise CemapError('The body is empty. Send a file, a multipart `file`, or JSON {"input": [...]}.')
    return bytes(body)


async def read_input(request: Request) -> Any:
    """Never a string, which would be taken for a path on the server."""
    body = await read_body(request)
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if media_type == "multipart/form-data":
        return await _multipart_file(request, body)
    if media_type == "application/json":
        return _json_array(body)
    return body


async def _multipart_file(request: Request, body: bytes) -> bytes:
    async def replay() -> dict[str, Any]:
        return {"type": "http.request", "body": body}

    async with Request(request.scope, replay).form(max_files=1) as form:
        if not isinstance(file := form.get("file"), UploadFile):
            raise CemapError("The form has no file named `file`. With curl, use -F file=@IMAGE.png.")
        return await file.read()


def _json_array(body: bytes) -> Any:
    try:
        content = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise CemapError(f"The body is not valid JSON: {error}") from None
    if not isinstance(content, dict) or not isinstance(content.get("input"), list | dict | int | float):
        raise CemapError('A JSON body must be {"input": [...]}, with an array of numbers, or an object of such arrays.')
    return content["input"]
