"""Group the methods of RolloutManager into sections, and make four of them private."""

from pathlib import Path

from mrverify.edit import Project

BASE_COMMIT = "69d53bdd20c0e187d7960b5a0ed943146f2f2b2e"
TARGET_COMMIT = "9b05c04a9"

MANAGER = "miles/ray/rollout/rollout_manager.py"
PRIVATE = ["health_monitoring_pause", "health_monitoring_resume", "server", "rollout_engines"]
SECTIONS = {
    "lifecycle": ["dispose"],
    "data generation": ["generate", "eval", "_get_rollout_data"],
    "checkpointing": ["save", "load"],
    "offload/onload": ["offload", "onload", "onload_weights", "onload_kv"],
    "engine management": [
        "get_updatable_engines_and_lock",
        "clear_updatable_num_new_engines",
        "recover_updatable_engines",
        "_get_updatable_server",
    ],
    "misc APIs": ["get_num_rollout_per_epoch", "check_weights", "set_train_parallel_config"],
    "utils": [*(f"_{name}" for name in PRIVATE), "_try_ci_fault_injection"],
}


def transform(root: Path) -> None:
    project = Project(root)
    project.rename(MANAGER, {f"RolloutManager.{name}": f"_{name}" for name in PRIVATE})
    project.reorder(MANAGER, [name for names in SECTIONS.values() for name in names], within="RolloutManager")
    for title, names in SECTIONS.items():
        banner = f"{'-' * 26} {title} {'-' * 29}"
        if title == "lifecycle":
            banner += "\nTODO: may have a `async def init` here later"
        project.comment(MANAGER, banner, above=f"RolloutManager.{names[0]}", detached=True)

    todo = "# TODO will be replaced by full ft"
    longer = f"{todo}, thus temporarily leave it without modifications"
    monitors = "        self._health_monitors = []"
    project.edit(MANAGER, todo, longer)
    project.edit(MANAGER, monitors, f"\n        {longer}\n{monitors}")
