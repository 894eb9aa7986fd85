"""The work that contenders are compared on. A system's module lists it, in `plan(request)`."""
