"""The results of the asv suite from commit to commit: recording them, and reading them back."""
