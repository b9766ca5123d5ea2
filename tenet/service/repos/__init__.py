"""A served repository: its clone, its onboarding, its open pull requests and its dormancy."""
