"""The Flask app: the webhook, and a module of routes for each page."""
