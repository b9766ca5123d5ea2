"""telemetry-rl: replays what users ran, for success and latency."""
