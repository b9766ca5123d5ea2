"""onboarding-success: the first-run commands, under conditions that trip newcomers."""
