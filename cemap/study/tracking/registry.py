"""Fetching a bundle that was logged as an MLflow model. The model's own loader is never run."""

import os
from dataclasses import dataclass
from pathlib import Path

from cemap.bundle.manifest import MANIFEST
from cemap.errors import CemapError


@dataclass(frozen=True)
class Downloaded:
    name: str  # the registered name, or else the bundle's own
    folder: Path
    uri: str  # of this very model, whatever becomes of an alias


def download(uri: str, into: Path) -> Downloaded:
    if not os.environ.get("MLFLOW_TRACKING_URI"):
        raise CemapError(f"To find {uri}, set MLFLOW_TRACKING_URI, such as to sqlite:///runs/demo/mlflow.db.")
    os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
    os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
    from mlflow.artifacts import download_artifacts
    from mlflow.exceptions import MlflowException
    from mlflow.models import Model

    try:
        root = Path(download_artifacts(uri, dst_path=str(into)))
        model_id = Model.load(root).model_id
    except (MlflowException, OSError) as error:
        raise CemapError(f"Cannot fetch {uri} from MLflow: {error}") from None
    if not (manifests := list(root.glob(f"data/*/{MANIFEST}"))):
        raise CemapError(f"{uri} is not a bundle. `cemap run` and cemap.pyfunc.log_model log those.")
    scheme, _, path = uri.partition(":/")
    registered = path.strip("/").replace("@", "/").rpartition("/")[0].rpartition("/")[2] if scheme == "models" else ""
    folder = manifests[0].parent
    return Downloaded(registered or folder.name, folder, f"models:/{model_id}" if model_id else uri)
