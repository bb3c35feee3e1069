"""The table of trained mappers: a row for each."""

from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

from cemap.mapping.cells import show_cell
from cemap.mapping.design import Candidate, select
from cemap.stages import Stage
from cemap.study.subjects import Title

RESULTS = "results.parquet"
SCORES = ("val_loss", "val_accuracy", "test_loss", "test_accuracy")
CURVES = ("train_losses", "val_losses", "search_train_losses", "search_val_losses")
SCHEMA = pa.schema(
    [
        ("complexity", pa.int64()),
        *((name, pa.string()) for name in ("main_class", "concept", "purpose", "layers", "method")),
        ("order", pa.int64()),
        ("architecture", pa.string()),
        ("cell", pa.string()),
        *((name, pa.int64()) for name in ("trial", "parameters", "epochs")),
        ("selected", pa.bool_()),
        *((name, pa.float64()) for name in SCORES),
        *((name, pa.list_(pa.float32())) for name in CURVES),
    ]
)


def results_table(title: Title, purpose: str, candidates: Sequence[Candidate]) -> pa.Table:
    selected = {id(mapper) for mapper in select(candidates)}
    rows = []
    for candidate in candidates:
        card, search = candidate.mapper.card, candidate.search_curves
        rows.append(
            {
                "complexity": title.complexity,
                "main_class": title.main_class,
                "concept": card.concept,
                "purpose": purpose,
                "layers": " ".join(tap.name for tap in card.taps),
                **vars(card.design),
                "cell": show_cell(card.design.cell) if card.design.cell else None,
                "parameters": sum(tensor.numel() for tensor in candidate.mapper.module.parameters()),
                "epochs": len(candidate.curves.train),
                "selected": id(candidate.mapper) in selected,
                **card.scores,
                "train_losses": candidate.curves.train,
                "val_losses": candidate.curves.validation,
                "search_train_losses": search.train if search else [],
                "search_val_losses": search.validation if search else [],
            }
        )
    return pa.Table.from_pylist(rows, SCHEMA)


def read_results(stage: Stage) -> pa.Table:
    return (stage.folder / RESULTS).parquet().read()


def combined_results(stages: Sequence[Stage]) -> pa.Table:
    """Without the loss curves, which stay in the stages."""
    return pa.concat_tables(map(read_results, stages)).drop_columns(list(CURVES))


def method_name(row: Mapping[str, Any]) -> str:
    names = {"darts": f"DARTS-CM order {row['order']}", "xnas": "XNAS", "random": "Random search", "manual": "Manual"}
    return names.get(row["method"], row["method"].capitalize())
