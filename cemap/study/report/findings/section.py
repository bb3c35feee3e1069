"""All that `report-findings.html` shows."""

from typing import Any

import pyarrow as pa

from cemap.study.report.findings import figures
from cemap.study.report.findings.estimates import by_pair, claims, overall
from cemap.study.report.findings.losses import MOMENTS, PAIR, Losses

PAPERS_CELL = [2, "Industrial", "MiscIndustrial"]  # the pair of its Figure 8


def findings(results: pa.Table) -> dict[str, Any] | None:
    if not (losses := Losses.of(results)):
        return None
    searched = losses.rows[losses.rows["family"].isin(losses.contenders[losses.leading])]
    same = searched[(searched[PAIR] == PAPERS_CELL).all(axis=1)]
    shown = same if len(same) else next(iter(searched.groupby(PAIR)))[1]
    return {
        "leading": losses.leading,
        "trials": losses.rows["trial"].nunique(),
        "overall": {name: {at: overall(losses, name, at) for at in MOMENTS} for name in losses.contenders},
        "pairs": by_pair(losses, losses.leading),
        "claims": list(claims(losses)),
        "cell": shown.sort_values("val_loss", kind="stable").iloc[0].to_dict(),
        "by_category": figures.by_category(losses),
        "by_complexity": figures.by_complexity(losses) if losses.rows["complexity"].nunique() > 1 else None,
        "from_the_best": figures.from_the_best(losses),
    }
