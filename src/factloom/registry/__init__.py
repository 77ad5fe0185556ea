"""MLflow: runs, versions, promotion and serving."""
