"""The picture of each position, which a bundle carries so that its agent can play without Blender."""

import pyarrow as pa
import pyarrow.parquet as pq

from cemap.bundle.bundle import Bundle
from cemap.domains.tictactoe.concepts import PICTURES
from cemap.domains.tictactoe.game import Board


def read_pictures(bundle: Bundle) -> dict[Board, bytes]:
    """Empty for any other kind of bundle."""
    if bundle.origin.get("domain") != "tictactoe":
        return {}
    table = pq.ParquetFile(pa.BufferReader(bundle.attachments[PICTURES])).read().to_pydict()
    return dict(zip(table["board"], table["input"], strict=True))
