from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from testgen.cli import options
from testgen.cli.output import emit_json, say, section, table
from testgen.support.config import load_settings
from testgen.support.errors import InputError

if TYPE_CHECKING:
    from testgen.store import ConfigChange, Store


def command(
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[CONFIG]...",
            help="For --show and --diff: an id, default, best, previous, or start (before the latest adoptions).",
        ),
    ] = None,
    show: Annotated[bool, typer.Option("--show", help="Show the configuration in force (default).")] = False,
    values: Annotated[
        list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Set a value; may be repeated.")
    ] = None,
    use: Annotated[
        str | None, typer.Option(metavar="CONFIG", help="Put a whole configuration in force.")
    ] = None,
    diff: Annotated[bool, typer.Option("--diff", help="Compare two; by default, default and best.")] = False,
    history: Annotated[bool, typer.Option("--history", help="List the changes and their reasons.")] = False,
    rollback: Annotated[bool, typer.Option("--rollback", help="Undo the latest change.")] = False,
    reset: Annotated[bool, typer.Option("--reset", help="Return to the default. Runs are kept.")] = False,
    task_type: Annotated[
        str | None, typer.Option(metavar="TYPE", help="Work on this task type's override.")
    ] = None,
    model: options.Model = None,
    as_json: options.Json = False,
) -> None:
    """Show, change, compare or roll back the configuration that `generate` uses with a model.

    `--model vet` is that of `vet` and `compare`.

    Example: `testgen config --set temperature=0.5 --set witnesses=6`
    """
    from testgen.experiments.evolution.measuring.tasks import scope_of
    from testgen.models.names import split_name
    from testgen.store import VETTING, Store

    actions = {
        "--set": values,
        "--use": use,
        "--diff": diff,
        "--history": history,
        "--rollback": rollback,
        "--reset": reset,
    }
    action = _one_action([flag for flag, given in actions.items() if given], names or [])
    model, scope = load_settings(Path.cwd(), model=model).model or "local", scope_of(task_type)
    if model != VETTING:
        split_name(model)
    if action in ("--set", "--use", "--rollback", "--reset"):
        changes = _change(action, model, scope, _assignments(values or []), use or "")
        if not as_json:
            _print_changes(changes, "Nothing changed.")
        if as_json or show:
            with Store() as store:
                _show(store, model, scope, "best", as_json, changes)
        return
    with Store() as store:
        if action == "--diff":
            _diff(store, model, scope, names or [], as_json)
        elif action == "--show":
            _show(store, model, scope, (names or ["best"])[0], as_json, [])
        elif as_json:
            emit_json({"model": model, "history": [*map(asdict, store.configs.history(model))]})
        else:
            _print_changes(store.configs.history(model), f"The configuration of {model} has never changed.")


def _one_action(given: list[str], names: list[str]) -> str:
    if len(given) > 1:
        raise InputError(f"{' and '.join(given)} do not go together. Give one.")
    action = given[0] if given else "--show"
    if extra := names[{"--show": 1, "--diff": 2}.get(action, 0) :]:
        raise InputError(f"{extra[0]!r} is one argument too many. To set a value, write --set NAME=VALUE.")
    return action


def _assignments(values: list[str]) -> dict[str, str]:
    for value in values:
        if "=" not in value:
            raise InputError(f"--set {value}: no value. Write --set NAME=VALUE.")
    return {name: value.strip() for name, _, value in (value.partition("=") for value in values)}


def _change(action: str, model: str, scope: str, values: dict[str, str], name: str) -> list["ConfigChange"]:
    from testgen.experiments.evolution import configs
    from testgen.store import GLOBAL, Store

    def act(store: Store) -> list["ConfigChange | None"]:
        if action == "--set":
            return [configs.override(store, model, values, scope)]
        if action == "--use":
            return [configs.use(store, model, configs.resolve(store, model, name, scope), scope)]
        if action == "--rollback":
            return [*configs.rollback(store, model, scope)]
        return [*configs.reset(store, model, None if scope == GLOBAL else scope)]

    return configs.make_changes(act)


def _show(
    store: "Store", model: str, scope: str, name: str, as_json: bool, changes: list["ConfigChange"]
) -> None:
    from testgen.experiments.evolution.configs import OF_VETTING, resolve, shown, values_of
    from testgen.store import GLOBAL, VETTING, default_config

    config = resolve(store, model, name, scope)
    number, default = store.configs.id_of(config), values_of(default_config(config.primary_model))
    overrides = {best.task_type: best.config_id for best in store.configs.bests(model) if best.is_override}
    if as_json:
        about = {"id": number, "model": model, "task_type": scope, "config_hash": config.config_hash}
        more = {"overrides": overrides, "changes": [*map(asdict, changes)]}
        emit_json(about | config.model_dump(mode="json") | more)
        return
    rows = [("*" * (value != default[key]), key, shown(value)) for key, value in values_of(config).items()]
    rows = [row for row in rows if model != VETTING or row[1] in OF_VETTING]
    heading = f"Configuration {number}" if number else "The default configuration"
    say(f"{heading}, for {config.primary_model}{'' if scope == GLOBAL else f' on {scope} tasks'}", "bold")
    say("\n".join(table(rows)))
    if any(mark for mark, _, _ in rows):
        say("* differs from the default", "dim")
    section("Overrides", table((kind, f"configuration {id}") for kind, id in overrides.items()))


def _diff(store: "Store", model: str, scope: str, names: list[str], as_json: bool) -> None:
    from testgen.experiments.evolution.configs import diff, resolve, shown, to_changes

    old, new = [*(names or ["default"]), "best"][:2]
    differences = diff(resolve(store, model, old, scope), resolve(store, model, new, scope))
    if as_json:
        emit_json({"from": old, "to": new, "changes": to_changes(differences)})
        return
    say(f"From {old} to {new}: {'' if differences else 'no difference.'}".strip(), "bold")
    for each in differences:
        say(each.setting)
        say(f"  - {shown(each.old)}", "bad")
        say(f"  + {shown(each.new)}", "good")


def _print_changes(changes: list["ConfigChange"], if_none: str) -> None:
    from testgen.experiments.evolution.configs import describe

    if not changes:
        say(if_none)
    for change in changes:
        ends = " -> ".join(str(id or "global") for id in (change.from_config_id, change.to_config_id))
        say(
            f"Change {change.id}, {change.created_at}: {change.kind}, {change.task_type}, configuration {ends}",
            "bold",
        )
        say(f"  {describe(change.changes) or 'The same values'}. {change.reasoning}")
        if change.actual_improvement is not None:
            hope = change.expected_improvement
            expected = "" if hope is None else f", expected {hope:+.3f}"
            say(f"  Fitness {change.actual_improvement:+.3f}{expected}.")
