"""The `[surrogates]` table of a study. `cemap.fit_surrogate` takes the same keys."""

from dataclasses import dataclass
from typing import Any

from cemap.surrogates.models.grey_box import GreyBoxSettings
from cemap.surrogates.models.influence import InfluenceSettings
from cemap.surrogates.models.soft_tree import SoftTreeSettings

SETTINGS = {"soft_tree": SoftTreeSettings, "grey_box": GreyBoxSettings, "action_influence": InfluenceSettings}


@dataclass(frozen=True)
class Surrogates:
    soft_tree: SoftTreeSettings | None = None
    grey_box: GreyBoxSettings | None = None
    action_influence: InfluenceSettings | None = None

    @property
    def wanted(self) -> dict[str, Any]:
        return {method: settings for method, settings in vars(self).items() if settings}
