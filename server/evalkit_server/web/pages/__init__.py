"""Each module here adds pages, by marking its handlers with `get` or `post`.

One whose name starts with `_` is served only where `Config.pages` names it.
"""
