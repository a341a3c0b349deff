"""Why a test is believed: examples, answers, and the vote of the witnesses that qualify."""
