"""A file for each library, whose functions `@contender` enters. Every file here is found.

A file imports its library inside its functions, so that one that is not installed shows as absent.
"""
