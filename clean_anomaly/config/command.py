"""The settings that only the command line has."""

import os
import re
from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator, BeforeValidator, Field

from clean_anomaly.config.base import Amount, Count, Group, Location, Positive, by_target, setting
from clean_anomaly.config.methods import Scaling
from clean_anomaly.config.settings import Settings

Task = Literal[
    "train", "evaluate", "predict", "watch", "export", "extract", "check", "violence", "dashboard"
]


class WatchSettings(Group):
    context: Annotated[Count, Field(ge=16)] = setting(
        256, "How many of the latest segments stand for the whole video, for a model that needs it."
    )
    lag_s: Positive = setting(10, "Live video that has waited longer than this is skipped.")
    timeout_s: Positive = setting(10, "A stream that sends nothing for this long has dropped.")
    paced: bool = setting(True, "false reads a file as fast as it can, not as it plays.")
    certificate: Location | None = setting(
        None, "A camera's own certificate, as a PEM file. null trusts the system's authorities."
    )


def _matching(pattern: str, example: str) -> Any:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text, re.IGNORECASE):
            raise ValueError(f"should be like {example}")
        return text

    return AfterValidator(check)


_Topic = Annotated[str, _matching(r"[^+#$/\s]+(/[^+#/\s]+)*", "site/north, without + or #")]


class AlertSettings(Group):
    webhook: Annotated[str, _matching("https?://.+", "https://HOST/PATH")] | None = setting(
        None, "An address to post each alert to, as JSON."
    )
    mqtt: Annotated[str, _matching("mqtts?://.+", "mqtt://USER:PASSWORD@HOST")] | None = setting(
        None, "A broker to publish each alert to, as mqtt://USER:PASSWORD@HOST or mqtts://."
    )
    topic: _Topic = setting("clean_anomaly", "What all MQTT topics start with. One for each watch.")
    discovery: _Topic | None = setting(
        "homeassistant", "Home Assistant's discovery prefix. null announces no sensors."
    )
    pictures: bool = setting(
        False, "true sends each event's snapshot itself, and not only its path."
    )
    patience_s: Positive = setting(3600, "How long the webhook is tried again with an alert.")


class ClipSettings(Group):
    save: bool = setting(True, "false saves no clips, and a watch no snapshots either.")
    before_s: Amount = setting(5, "How much of the video before an event its clip has.")
    after_s: Amount = setting(5, "How much of the video after it.")
    budget_gb: Positive = setting(10, "The most that a run's clips and snapshots may take.")
    drop_oldest: bool = setting(
        False, "At the budget, true deletes the oldest clips. false saves no more."
    )


class WandbSettings(Group):
    target = "clean_anomaly.reporting.tracking.WandbTracking"
    project: Annotated[str, Field(coerce_numbers_to_str=True)] = setting(
        lambda: os.environ.get("WANDB_PROJECT", "clean_anomaly"), "The W&B project."
    )
    entity: str | None = setting(
        lambda: os.environ.get("WANDB_ENTITY"), "A user or team. null is your default."
    )
    frames: bool = setting(False, "true uploads the highest-scoring frame of each plotted video.")


class CsvLoggerSettings(Group):
    target = "pytorch_lightning.loggers.CSVLogger"
    save_dir: Location | None = setting(None, "null is the run's folder.")
    name: str = setting("", "A subfolder.")
    version: str | int | None = setting("training", "The subfolder of that which gets metrics.csv.")
    prefix: str | None = None
    flush_logs_every_n_steps: Count | None = None


LOGGERS: dict[str, type[Group]] = {"wandb": WandbSettings, "csv": CsvLoggerSettings, "none": Group}


class CommandSettings(Settings):
    task: Task = setting("train", f"One of {', '.join(get_args(Task))}.")
    checkpoint: Location | None = setting(
        None, "The model.ckpt to evaluate, use or export, or to compare with after marks."
    )
    input: Location | list[Location] | None = setting(
        None, "Videos or feature files for task=predict; streams, cameras or files for task=watch."
    )
    cameras: Location | None = setting(
        None, "For task=watch in place of input: a YAML file with each camera's name and address."
    )
    scores: Location | None = setting(
        None, "For task=evaluate without a model: a scores.csv, or a folder with an array a video."
    )
    resume: Location | None = setting(None, "The folder of a run or a sweep to go on with.")
    paper_scaling: Scaling | None = (
        None  # The scaling of method=paper alone, in a sweep of methods.
    )
    watch: WatchSettings = setting(WatchSettings, "For task=watch.")
    alerts: AlertSettings = setting(AlertSettings, "Where task=watch sends its events.")
    clips: ClipSettings = setting(ClipSettings, "The video of each event, in the run's clips/.")
    logger: Annotated[
        Annotated[Any, by_target(WandbSettings, CsvLoggerSettings)] | None,
        BeforeValidator(lambda value: value or None),
    ] = setting(None, "Where training curves go.")
