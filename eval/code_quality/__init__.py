"""code-quality: fewer lint and type errors, debug prints, uses of Any and TODOs."""
