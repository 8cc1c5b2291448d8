"""Scheduled jobs, for the owner's front ends and for agents."""

from hub.features.jobs.actions import add_job, delete_job, list_jobs, run_job
from hub.features.jobs.bounds import Maker

__all__ = ["Maker", "add_job", "delete_job", "list_jobs", "run_job"]
