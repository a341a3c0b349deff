"""From finished work to a test-fix task, in four phases. `phases.test_gen` is the story."""
