"""The GPU backends. Each kernel is beside the module that launches it."""
