"""Run the miles package in the current folder, and write what its rollout code returns as JSON.

This runs in an environment of its own, with real torch, ray and numpy, and without mrverify.
"""

import importlib
import json
import os
import pkgutil
import random
import sys
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType, SimpleNamespace
from unittest import mock

STAND_INS = ("sglang", "sglang_router", "megatron", "wandb", "transformers", "tokenizers", "huggingface_hub")


class Anything(type):
    """A class, so that it can be subclassed and used in annotations, whose every attribute is another."""

    def __getattr__(cls, name):
        if name.startswith("__"):
            raise AttributeError(name)
        return Anything(name, (), {})


class StandIns:
    """An import hook for the packages that need the GPU stack or a hub."""

    def find_spec(self, name, path=None, target=None):
        return ModuleSpec(name, self, is_package=True) if name.partition(".")[0] in STAND_INS else None

    def create_module(self, spec):
        return ModuleType(spec.name)

    def exec_module(self, module):
        module.__getattr__ = lambda name: getattr(Anything("module", (), {}), name)


def start_ray():
    import ray

    # Ray's API server asks the cloud's metadata service where it runs, even with usage statistics off.
    with mock.patch("ray._private.node.Node.start_api_server"):
        ray.init(address="local", num_cpus=1, num_gpus=0, resources={"TPU": 0}, object_store_memory=100 << 20)
    assert ray.util.get_node_ip_address() in ("127.0.0.1", "::1")
    return ray


def make_samples():
    from miles.utils.types import Sample

    chance, samples = random.Random(0), []
    for index in range(16):
        length = chance.randint(3, 30)
        sample = Sample(
            index=index,
            group_index=index // 4,
            tokens=[chance.randrange(1000) for _ in range(length + 5)],
            response="word " * length,
            response_length=length,
            reward=1.0 if index < 4 else chance.random(),
            weight_versions=[str(chance.randint(1, 3)) for _ in range(2)],
            remove_sample=index == 7,
            status=Sample.Status.TRUNCATED if index % 5 == 0 else Sample.Status.COMPLETED,
            non_generation_time=chance.random(),
        )
        samples.append(sample)
    return samples


def make_manager(balance):
    """The real class, without the `__init__` that starts inference servers."""
    cls = importlib.import_module("miles.ray.placement_group").RolloutManager.__ray_actor_class__
    manager = object.__new__(cls)
    manager.custom_reward_post_process_func = manager.custom_convert_samples_to_train_data_func = None
    manager.args = SimpleNamespace(
        advantage_estimator="grpo",
        rewards_normalization=True,
        grpo_std_normalization=True,
        n_samples_per_prompt=4,
        rollout_batch_size=4,
        reward_key=None,
        use_dynamic_global_batch_size=False,
        balance_data=balance,
        sglang_speculative_algorithm=None,
        log_reward_category=None,
        rollout_num_gpus=2,
    )
    return manager


def main(output):
    sys.path.insert(0, os.getcwd())
    sys.meta_path.insert(0, StandIns())
    # Set before ray is imported. The second keeps it on loopback, on every system.
    os.environ.update(RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")
    os.environ["HOME"] = str(Path(output).parent)  # ray saves a token there
    importlib.import_module("miles.ray.placement_group")
    rollout = importlib.import_module("miles.ray.rollout")
    parts = [part.name for part in pkgutil.iter_modules(getattr(rollout, "__path__", []), "miles.ray.rollout.")]
    homes = [*map(importlib.import_module, parts), rollout, type(make_manager(False))]

    def find(name):
        """Wherever it lives, with or without a leading underscore."""
        return next(getattr(home, each) for home in homes for each in (name, f"_{name}") if hasattr(home, each))

    ray, results = start_ray(), {}
    try:
        for balance in (False, True):
            manager = make_manager(balance)
            data = find("convert_samples_to_train_data")(manager, make_samples())
            results["sample conversion"] = dict(data)
            boxes = find("split_train_data_by_dp")(manager, data, 2)
            results[f"data-parallel split, balance_data={balance}"] = [ray.get(box.inner) for box in boxes]
    finally:
        ray.shutdown()
    results["reward normalisation"] = find("post_process_rewards")(manager, make_samples())
    results["metrics"] = find("compute_metrics_from_samples")(manager.args, make_samples())
    results["performance metrics"] = find("compute_perf_metrics_from_samples")(manager.args, make_samples(), 12.5)
    Path(output).write_text(json.dumps({"modules": parts, "results": results}, default=list))


if __name__ == "__main__":
    main(sys.argv[1])
