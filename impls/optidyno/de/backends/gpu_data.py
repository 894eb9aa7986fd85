"""Where an objective runs when its data is on a GPU."""

from dataclasses import replace

from optidyno.de.backends.contract import DEBackend
from optidyno.de.job import Task


def beside_data(job: Task, backend: DEBackend, notes: list[str]) -> Task:
    """The job as that backend should get it. A GPU that was asked for by number stands."""
    if (caller := job.objective.gpu_caller) is None:
        return job
    if backend.name == "numpy" and not job.is_named:
        notes.append(f"The objective's arrays stay on {caller.device}, and Python calls it.")
    if backend.on_gpu and job.device in (None, "cuda") and job.objective.data_device:
        return replace(job, device=job.objective.data_device)
    return job
