"""Work that the service has accepted and not yet done. Redis only carries its ids."""
