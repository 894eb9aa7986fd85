"""A costly objective on the GPU, with a team of blocks for each point."""
