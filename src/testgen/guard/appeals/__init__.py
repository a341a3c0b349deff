"""Contest a locked test, or propose a change to an old one."""
