"""One module for each command. It defines `command`: a function, or a Typer app of subcommands."""
