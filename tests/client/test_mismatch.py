from kuntur.client.mismatch import shortfall


def test_amounts_that_round_alike_are_told_apart():
    assert shortfall("Memory", 4097, 4096).startswith("it asks for 4,195,328 KB of memory")
    assert shortfall("Tokens", 1_000_001, 1_000_000) == (
        "it asks for 1000001 Tokens, and the largest slot has 1000000 Tokens"
    )
