"""`optidyno record`: runs an asv suite on commits, with no network, and stores the results."""
