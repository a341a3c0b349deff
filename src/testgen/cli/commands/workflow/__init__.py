import typer

from testgen.cli.commands.workflow import execute, planning, status

command = typer.Typer(help="Test and fix finished work.\n\nExample: `testgen workflow test-gen --since main`")
_session = typer.Typer(help='Make a session.\n\nExample: `testgen workflow session start --new "Add search"`')
_PHASES = "The phases of test-gen"

command.command("test-gen")(planning.plan_tests)
command.command("execute")(execute.execute)
command.command("status")(status.status)
command.command("plan")(planning.plan)
_session.command("start")(planning.session_start)
command.add_typer(_session, name="session", rich_help_panel=_PHASES)
command.command("context-gather", rich_help_panel=_PHASES)(planning.context_gather)
command.command("analyze", rich_help_panel=_PHASES)(planning.analyze)
command.command("task-generate", rich_help_panel=_PHASES)(planning.task_generate)
