"""A program as machine code for this CPU, through LLVM."""
