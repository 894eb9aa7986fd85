"""Structural Verilog, as synthesis tools write it."""
