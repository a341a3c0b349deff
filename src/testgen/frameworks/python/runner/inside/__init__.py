"""The code that runs in the sandbox, under the project's interpreter.

It needs only Python 3.9, the standard library and pytest, and imports its own modules relatively,
because it is copied to scratch under another name. TestGen itself never imports it.

    guardian            ends when TestGen hangs up, which ends the sandbox
      server            warm; restores the copy, lays a solution over it, and supervises
        child           one solution: imports it, runs it and writes a journal
"""
