"""Choose among several attempts at one task. They are its witnesses."""
