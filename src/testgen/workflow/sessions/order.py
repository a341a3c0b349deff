"""What each task waits for, and the dependencies that can never be met."""

from graphlib import CycleError, TopologicalSorter

from testgen.workflow.sessions.tasks import SessionTask, TaskList, task_key


def waits_for(task: SessionTask, tasks: TaskList) -> list[str]:
    """The ids that are not settled yet. A subtask also waits for what its container does."""
    above = [other for other in tasks.tasks if task.key.startswith(f"{other.key}.")]
    named = dict.fromkeys(id for owner in (task, *above) for id in owner.depends_on)
    own_containers = {other.key for other in above}
    return [id for id in named if task_key(id) not in own_containers and not _is_met(id, tasks)]


def dependency_problems(tasks: TaskList) -> list[str]:
    waiting = {task.id: waits_for(task, tasks) for task in tasks.tasks if not tasks.is_settled(task)}
    missing = [
        f"{id} depends on {other}, and there is no such task."
        for id, others in waiting.items()
        for other in others
        if not tasks.get(other)
    ]
    graph = {
        task.id: [other.id for other in (*map(tasks.get, waiting[task.id]), *tasks.children(task)) if other]
        for task in tasks.tasks
        if task.id in waiting
    }
    return missing + [f"Tasks depend on each other in a cycle: {' -> '.join(c)}." for c in _cycles(graph)]


def _is_met(id: str, tasks: TaskList) -> bool:
    task = tasks.get(id)
    return tasks.is_settled(task) if task else task_key(id) in tasks.summaries


def _cycles(graph: dict[str, list[str]]) -> list[list[str]]:
    found: list[list[str]] = []
    while True:
        try:
            TopologicalSorter(graph).prepare()
        except CycleError as error:
            found.append(error.args[1][::-1])
            graph = {id: others for id, others in graph.items() if id not in found[-1]}
        else:
            return found
