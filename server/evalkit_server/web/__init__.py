"""The server over HTTP: JSON calls, uploads and pages, all through the same dispatcher as gRPC."""
