"""The arguments of Lightning's Trainer, typed so that they are checked before it is imported."""

from typing import Any, Literal

from clean_anomaly.config.base import Amount, Count, Group, Natural, setting

VALIDATION_STEPS = 100


class TrainerSettings(Group):
    max_steps: Count | None = setting(
        1500, "How many steps to train for. null is the network's own: 300 on regions, else 1,500."
    )
    max_epochs: Count | None = setting(
        None, "Train for this many passes over the videos, in place of the method's max_steps."
    )
    accelerator: Literal["auto", "cpu", "gpu", "cuda", "mps"] = setting(
        "auto", "auto, cpu, gpu, cuda or mps."
    )
    devices: int | list[int] | Literal["auto"] = setting(
        1, "How many devices to use, or a list of GPUs, or auto for all."
    )
    strategy: Literal["auto", "ddp", "ddp_spawn", "ddp_find_unused_parameters_true"] = setting(
        "auto", "Several devices always use DDP."
    )
    precision: Literal["bf16-mixed", "16-mixed", "32-true", "bf16", 16, 32] | None = setting(
        None, "null is bf16-mixed where the hardware has bfloat16, and else 32-true."
    )
    deterministic: bool | Literal["warn"] = setting("warn", "Use repeatable algorithms.")
    log_every_n_steps: Count = setting(25, "The steps that each point of a curve is the mean of.")
    val_check_interval: Count | Amount | None = setting(
        None,
        f"The steps between validations. null is {VALIDATION_STEPS}, or with max_epochs an epoch.",
    )

    accumulate_grad_batches: Count | None = None
    barebones: bool | None = None
    benchmark: bool | None = None
    callbacks: Any = None
    check_val_every_n_epoch: Count | None = None
    default_root_dir: str | None = None
    detect_anomaly: bool | None = None
    enable_autolog_hparams: bool | None = None
    enable_checkpointing: bool | None = None
    enable_model_summary: bool | None = None
    enable_progress_bar: bool | None = None
    fast_dev_run: bool | Natural | None = None
    gradient_clip_algorithm: Literal["norm", "value"] | None = None
    gradient_clip_val: Amount | None = None
    inference_mode: bool | None = None
    limit_predict_batches: Natural | Amount | None = None
    limit_test_batches: Natural | Amount | None = None
    limit_train_batches: Natural | Amount | None = None
    limit_val_batches: Natural | Amount | None = None
    logger: Any = None
    max_time: str | dict[str, int] | None = None
    min_epochs: Natural | None = None
    min_steps: Natural | None = None
    model_registry: str | None = None
    num_nodes: Count | None = None
    num_sanity_val_steps: int | None = None
    overfit_batches: Natural | Amount | None = None
    plugins: Any = None
    profiler: Any = None
    reload_dataloaders_every_n_epochs: Natural | None = None
    sync_batchnorm: bool | None = None
    use_distributed_sampler: bool | None = None
