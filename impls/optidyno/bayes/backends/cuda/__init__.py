"""The tuned engine on a GPU: the models in torch, and the local searches in one kernel."""
