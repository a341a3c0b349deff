"""Look for cheats in Python. The watcher is laid over the copy like any change, so every framework can run it."""
