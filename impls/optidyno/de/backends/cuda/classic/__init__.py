"""The fused kernels of the classic strategies."""
