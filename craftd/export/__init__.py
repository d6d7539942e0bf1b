"""A task as a workflow of GitHub Actions."""
