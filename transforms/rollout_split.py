"""Split miles/ray/rollout.py into a package."""

from pathlib import Path

from mrverify.edit import Project

BASE_COMMIT = "1fb7e93c"
TARGET_COMMIT = "badc784f"

ROLLOUT, PACKAGE = "miles/ray/rollout.py", "miles/ray/rollout"
# The real commit left these two importing from the old module, which breaks both. `leave=()` rewires them.
STALE_IMPORTERS = ("miles/ray/placement_group.py", "miles/utils/debug_utils/display_debug_rollout_data.py")

ALLOCATORS = [f"allocate_rollout_engine_addr_and_ports_{kind}" for kind in ("normal", "external")]
STARTERS = ["start_router", "start_session_server"]
LOGGERS = ["log_eval_rollout_data", "log_rollout_data"]
SUMMARIES = ["_compute_metrics_from_samples", "_compute_perf_metrics_from_samples"]
DETAILS = [f"_compute_{kind}_metrics" for kind in ("zero_std", "spec", "prefix_cache", "reward_cat")]
SERVER_HELPERS = ["_resolve_sglang_config", "_compute_rollout_offset", "_compute_megatron_num_gpus"]
FUNCTIONS = {
    "RolloutManager._save_debug_rollout_data": "save_debug_rollout_data",
    "RolloutManager._convert_samples_to_train_data": "convert_samples_to_train_data",
    "RolloutManager._post_process_rewards": "_post_process_rewards",
    "RolloutManager._split_train_data_by_dp": "split_train_data_by_dp",
}
PLAN = {
    "addr_allocator": ALLOCATORS,
    "debug_data": ["save_debug_rollout_data"],
    "metrics": [*LOGGERS, *SUMMARIES, *DETAILS],
    "rollout_server": ["start_rollout_servers", *SERVER_HELPERS, "RolloutServer"],
    "router_manager": STARTERS,
    "server_group": ["ServerGroup"],
    "train_data_conversion": ["convert_samples_to_train_data", "_post_process_rewards", "split_train_data_by_dp"],
    "rollout_manager": ...,
}


def transform(root: Path, leave: tuple[str, ...] = STALE_IMPORTERS) -> None:
    project = Project(root)
    now_public = {f"_{name}": name for name in ALLOCATORS + STARTERS + LOGGERS}
    now_private = {name.removeprefix("_"): name for name in SUMMARIES}
    project.rename(ROLLOUT, now_public | now_private, leave=leave)
    project.method_to_function(ROLLOUT, FUNCTIONS)
    project.split(ROLLOUT, PLAN, leave=leave)
    project.write(f"{PACKAGE}/__init__.py", "")  # all that stayed behind is the section banners

    debug, manager = f"{PACKAGE}/debug_data.py", f"{PACKAGE}/rollout_manager.py"
    for module in ("debug_data", "train_data_conversion"):
        for name in PLAN[module]:
            project.comment(f"{PACKAGE}/{module}.py", "TODO: remove `self`", above=name)
    project.comment(debug, "TODO extract `load_debug_rollout_data`", above="save_debug_rollout_data", detached=True)
    project.comment(manager, "TODO will be replaced by full ft", above="RolloutManager._try_ci_fault_injection")
    load = "            data = torch.load("
    project.edit(manager, load, f"            # TODO extract to `load_debug_rollout_data`\n{load}")

    # The commit was not formatted, and has a few more blank lines than isort would leave.
    for module in ("metrics", "rollout_manager", "router_manager"):
        project.edit(f"{PACKAGE}/{module}.py", "\nlogger = ", "\n\nlogger = ")
    project.edit(f"{PACKAGE}/router_manager.py", "\nfrom miles.utils.http_utils", "\n\nfrom miles.utils.http_utils")
