"""Reading what evals and test runners print. It can be 32 MB, so all of it takes linear time."""
