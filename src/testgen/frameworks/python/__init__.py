"""What pytest and unittest share: the warm runner, and everything that reads or writes Python source."""
