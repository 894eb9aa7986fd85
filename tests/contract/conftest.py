from tests.contract.systems import placed, system  # noqa: F401
