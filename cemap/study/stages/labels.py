"""The labels stage: a pretrained model reads a study's inputs, as a pool of Ray Data actors."""

import hashlib
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from cemap.errors import CemapError
from cemap.inputs.files import encoded_text, encoded_values, from_file
from cemap.inputs.rows import Rows
from cemap.labelling.checks import warn_of_doubts
from cemap.labelling.contents import content_of, contents, holds_texts
from cemap.labelling.correcting import corrected
from cemap.labelling.plan import Plan, make_plan
from cemap.ray_runtime.actors import Part, PartedStage, rows_left, write_parts
from cemap.ray_runtime.devices import claim_device
from cemap.stages import Stage, key_of
from cemap.storage import Location
from cemap.study.domain import RunContext
from cemap.study.outline import PlannedStage

PART_ROWS = 128
TITLE = "Label inputs"
SECONDS_AN_IMAGE, SECONDS_A_PHRASE = 0.3, 0.04  # with the default models, on one core


class ModelLabels:
    def __init__(self, rows: Rows, concepts: Path) -> None:
        """Checks the concepts and the model, before any work starts."""
        self.rows, self.plan = rows, make_plan(concepts, holds_texts(rows))
        self.contents, self.labeller = contents(rows, self.plan.of_texts), self.plan.labeller()

    def planned(self) -> PlannedStage:
        count, seconds = len(self.rows), SECONDS_A_PHRASE * len(self._phrases) or SECONDS_AN_IMAGE
        return PlannedStage(TITLE, count, "inputs", count * seconds, count * 4 * (len(self._phrases) or 768))

    def table(self, context: RunContext) -> pd.DataFrame:
        digests = [hashlib.sha256(self._file(row)).hexdigest() for row in range(len(self.rows))]
        record = {"model": self.labeller.model.name, "inputs": key_of(digests), "phrases": self._phrases}
        stage = Stage.within(context.run, "labels", "vectors", record, self.labeller.model.fingerprint)
        if stage.done:
            context.progress.skipped(TITLE)
        else:
            self._read(stage, record, context)
        flat = np.concatenate([part.parquet().read()["vector"].combine_chunks().flatten() for part in stage.parts])
        labelling = self.plan.labelling(self.labeller, flat.reshape(len(self.rows), -1), self.rows.names)
        labelling = corrected(labelling, self.plan.checked, self.contents)
        warn_of_doubts(labelling)
        table = labelling.table()
        (context.run / "labels.csv").write_bytes(table.to_csv(index=False, float_format="%g").encode())
        return table

    @property
    def _phrases(self) -> list[str]:
        """Those that the vectors depend on. An image's depends on none."""
        return [str(each) for question in self.plan.questions for each in question.descriptions if self.plan.of_texts]

    def _file(self, row: int) -> bytes:
        if not self.plan.of_texts and isinstance(value := self.rows[row], bytes | Path):
            return from_file(value, bytes, "an image file")
        content = self.contents[row]
        return encoded_text(content) if isinstance(content, str) else encoded_values(np.asarray(content))[0]

    def _read(self, stage: Stage, record: dict[str, Any], context: RunContext) -> None:
        """Workers may be on other machines, so they get the inputs through the run folder."""
        copies, rows = stage.folder / "_inputs", range(len(self.rows))
        groups = [rows[start : start + PART_ROWS] for start in rows[::PART_ROWS]]
        parts = [Part(len(group), (self.plan, copies / f"{number}.parquet")) for number, group in enumerate(groups)]
        pending = PartedStage.resumed(stage, parts, record)
        for number, part in pending.parts.items():
            names, files = zip(*((self.rows.name(row), self._file(row)) for row in groups[number]), strict=True)
            part.description[1].write_table(pa.table({"name": names, "input": pa.array(files, pa.large_binary())}))
        with context.progress.step(TITLE, rows_left([pending]), "inputs") as advance:
            write_parts([pending], VectorWriter, context.cluster, advance, accelerated=True)
        copies.remove_folder()


class VectorWriter:
    def __init__(self, cpus: int) -> None:
        device = claim_device(cpus)
        self.labeller = cache(lambda plan: plan.labeller(device))

    def __call__(self, file: Location, part: tuple[Plan, Location]) -> None:
        plan, source = part
        labeller, vectors = self.labeller(plan), []
        for batch in source.parquet().iter_batches(labeller.inputs_at_once):
            vectors += list(labeller.read([_decoded(row, plan) for row in batch.to_pylist()]))
        file.write_table(pa.table({"vector": vectors}))


def _decoded(row: dict[str, Any], plan: Plan) -> Any:
    try:
        return content_of(row["input"], plan.of_texts)
    except CemapError as error:
        raise CemapError(f"{row['name']}: {error} Replace that input, or remove it.") from None
