"""The asv suite. Sizes and seeds are pinned here, so that no commit can change its own exam."""
