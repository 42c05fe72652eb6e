"""One package, so that its tests share a browser and a server."""
