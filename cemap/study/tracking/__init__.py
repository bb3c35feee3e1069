"""MLflow: tracking a run, and fetching a logged bundle."""
