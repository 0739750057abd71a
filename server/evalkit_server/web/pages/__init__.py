"""Each module here adds pages, by marking its handlers with `get` or `post`."""
