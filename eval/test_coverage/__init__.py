"""test-coverage: more lines and branches, under tests that would notice a fault."""
