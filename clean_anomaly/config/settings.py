"""All settings of a training, and how keyword arguments become them."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from clean_anomaly.config.base import (
    HINT,
    Amount,
    Count,
    Group,
    Location,
    Natural,
    Odd,
    Positive,
    Share,
    checking,
    setting,
)
from clean_anomaly.config.data import (
    BACKBONES,
    DATASETS,
    BackboneSettings,
    DatasetSettings,
    ExtractionSettings,
    check_dataset,
    default_cache_dir,
)
from clean_anomaly.config.methods import (
    CLUSTERERS,
    DEFAULT_SCALING,
    LOSSES,
    METHODS,
    ClustererPart,
    ContextNetworkSettings,
    LossPart,
    NetworkPart,
    OptimizerPart,
    RegionSettings,
    Scaling,
)
from clean_anomaly.config.trainer import TrainerSettings
from clean_anomaly.config.violence import VIOLENCE, ViolenceSettings
from clean_anomaly.errors import InputError

DEFAULT_CHOICES = {
    "dataset": "folder",
    "backbone": "regions",
    "method": "best",
    "clusterer": "batched",
}
FALSE_RATE, GAP_S, SHORTEST_S = 0.01, 2.0, 1.0  # Of a new model.


def _not_one(folds: int) -> int:
    if folds == 1:
        raise ValueError("should be 0, or 2 or more")
    return folds


def _box(sides: list[float]) -> list[float]:
    if not (len(sides) == 4 and sides[0] < sides[2] <= 1 and sides[1] < sides[3] <= 1):
        raise ValueError("should be boxes [left,top,right,bottom], in shares from 0 to 1")
    return sides


def _boxes(value: Any) -> Any:
    """Take one box for a list of one."""
    is_box = isinstance(value, list | tuple) and value and isinstance(value[0], int | float)
    return [value] if is_box else value


Masks = Annotated[list[Annotated[list[Amount], AfterValidator(_box)]], BeforeValidator(_boxes)]


class AlarmSettings(Group):
    """A model keeps all but `folds`. Where one is `None`, the model's own value holds."""

    false_rate: Annotated[Share, Field(gt=0)] | None = setting(
        None,
        f"The share of normal video's time that may lie inside events (at first {FALSE_RATE}).",
    )
    threshold: Share | None = setting(None, "A score to use in place of false_rate's threshold.")
    gap_s: Amount | None = setting(
        None, f"Events less than this apart become one (at first {GAP_S:g})."
    )
    shortest_s: Amount | None = setting(
        None, f"Shorter events are dropped (at first {SHORTEST_S:g})."
    )
    folds: Annotated[Natural, AfterValidator(_not_one)] = setting(
        3, "The extra models that are trained to set the threshold. 0 skips them."
    )

    def changes(self) -> dict[str, float]:
        """Give those that are set, of the ones that a model keeps."""
        return self.model_dump(exclude={"folds"}, exclude_none=True)


class TrainingSettings(Group):
    learning_rate: Amount = setting(1e-3, "The optimizer's learning rate.")
    batch_size: Count = setting(32, "The videos in a step, on all devices together.")
    balanced: bool = setting(False, "Whether half of each batch is anomalous.")
    segments: Count | None = setting(
        None, "In training, average videos down to this many segments."
    )
    warmup_steps: Natural = setting(0, "The steps over which pseudo labels are phased in.")
    averaging: Share = setting(
        0, "Above 0, the model is a moving average of the weights with this decay."
    )
    smoothing: Odd = setting(1, "The method's own value for smoothing.")
    compress: bool | None = setting(
        True, "Compress large logits, to keep scores apart. null does so for video sampled by time."
    )
    checkpoint_steps: Count = setting(250, "How often last.ckpt is written, for resume.")
    room: Share = setting(
        0.25, "The share of free GPU memory or disk that may keep scaled features."
    )


class Settings(Group):
    """Build one with `Settings.of`, which starts from a method's defaults."""

    method: str = DEFAULT_CHOICES["method"]
    loss_name: str = ""
    seed: Natural = setting(0, "The same seed gives the same scores on the same machine.")
    validation: Share = setting(0, "The share of the training videos to validate on instead.")
    smoothing: Odd | None = setting(
        None, "Average scores over this odd number of segments. null is the model's own number."
    )
    context_s: Positive | None = setting(
        30, "How many earlier seconds are a segment's context. null is its whole video."
    )
    scaling: Scaling = setting(
        DEFAULT_SCALING, "How features are scaled: sqrt, sphere, standard, unit or none."
    )
    fps: Positive | None = setting(
        None,
        "The rate of features, frames and raw streams. null is the model's, or the other videos'.",
    )
    masks: Masks | None = setting(
        None, "Areas to ignore, each [left,top,right,bottom] in shares of the picture from 0 to 1."
    )
    marks: Location | list[Location] | None = setting(
        None, "The marks that a report has saved, or a list of such files, to learn from."
    )
    false_alarms: Location | list[Location] | None = setting(
        None, "The same, but a row without a mark is a false alarm."
    )
    frame_labels: bool = setting(
        False, "true trains on the intervals of training videos too, and not on their labels alone."
    )
    cache_dir: Location = setting(default_cache_dir, "Where features and downloads are kept.")
    dataset: Annotated[DatasetSettings, BeforeValidator(check_dataset)] = setting(
        DatasetSettings, "The videos."
    )
    backbone: BackboneSettings = setting(
        BackboneSettings,
        "What turns video into features. A list, such as [xclip,motion], joins several.",
    )
    extraction: ExtractionSettings = setting(ExtractionSettings, "How features are extracted.")
    network: NetworkPart = setting(None, "The method's network.")
    regions: RegionSettings = setting(RegionSettings, "The network of method=best on regions.")
    loss: LossPart = setting(None, "The method's loss.")
    clusterer: ClustererPart = setting(None, "What splits each video's segments in two.")
    optimizer: OptimizerPart = setting(
        None, "The method's optimizer. Add others of torch's arguments with +."
    )
    training: TrainingSettings = setting(TrainingSettings, "The method sets some of these.")
    trainer: TrainerSettings = setting(
        TrainerSettings, "Lightning's Trainer. Add others of its arguments with +."
    )
    alarms: AlarmSettings = setting(AlarmSettings, "How scores become events. A model keeps these.")
    violence: ViolenceSettings = setting(ViolenceSettings, "The violence detector.")

    @property
    def has_memory(self) -> bool:
        """Whether the method can remember what is normal, and so needs no anomalous video."""
        return isinstance(self.network, ContextNetworkSettings)

    @staticmethod
    def of(settings: "Settings | None" = None, **options: Any) -> "Settings":
        """Check options that are named as on the command line, or pass on ready `settings`.

        A group takes the name of a choice, a dictionary of changes, or both with the key `name`.

        >>> settings = Settings.of(method="paper", loss="plain", network={"fc1": 64})
        >>> settings.network.fc1, settings.loss.pseudo_labels, settings.trainer.max_steps
        (64, False, 4000)
        >>> Settings.of(training={"batchsize": 8})
        Traceback (most recent call last):
        clean_anomaly.errors.InputError: training.batchsize is not a setting. Is it ...
        """
        if settings and options:
            raise InputError(f"Give either settings, or options such as {next(iter(options))}.")
        if settings:
            return settings
        if dotted := next((key for key in options if "." in key), None):
            group, _, name = dotted.partition(".")
            raise InputError(f"In Python, write {dotted}=… as {group}={{{name!r}: …}}.")
        method = options.get("method", DEFAULT_CHOICES["method"])
        is_own = {"network", "loss", "optimizer"} <= options.keys() and method not in METHODS
        defaults = {} if is_own else dict(_choice("method", METHODS, method))
        loss, defaults["loss_name"] = _chosen("loss", LOSSES, options, defaults.get("loss", "full"))
        chosen = {
            "loss": loss,
            "clusterer": _chosen("clusterer", CLUSTERERS, options, DEFAULT_CHOICES["clusterer"])[0],
            "dataset": _chosen("dataset", DATASETS, options, DEFAULT_CHOICES["dataset"])[0],
            "violence": _chosen("violence", VIOLENCE, options, "paper")[0],
            "backbone": _backbones(options.get("backbone", DEFAULT_CHOICES["backbone"])),
        }
        if isinstance(trainer := options.get("trainer"), Mapping) and trainer.get("max_epochs"):
            defaults["trainer"] = {"max_steps": None}
        given = _merged(defaults, options) | chosen
        with checking(given, f"{HINT} In Python, a.b=1 is a={{'b': 1}}."):
            return Settings.model_validate(given)


def _choice(group: str, choices: Mapping[str, Any], name: Any) -> Any:
    if not isinstance(name, str) or name not in choices:
        raise InputError(f"{group}={name} is not one of {', '.join(choices)}.")
    return choices[name]


def _chosen(
    group: str, choices: Mapping[str, Group], options: Mapping[str, Any], default: str
) -> tuple[Any, str]:
    """Give a group's settings, and the name of the choice that they start from."""
    given = options.get(group, {})
    changes = {"name": given} if isinstance(given, str) else given
    if not isinstance(changes, Mapping) or "_target_" in changes:
        return given, "own"
    name = changes.get("name", default)
    changes = {key: value for key, value in changes.items() if key != "name"}
    return _merged(_choice(group, choices, name).plain(), changes), name


def _backbones(given: Any) -> dict[str, Any]:
    """Take a name, an object, a list of those, or a dictionary that has each under its name."""
    if not isinstance(given, Mapping):
        listed = given if isinstance(given, list | tuple) else [given]
        names = [
            b if isinstance(b, str) else getattr(getattr(b, "func", b), "name", "own")
            for b in listed
        ]
        if len({*names}) < len(names):
            raise InputError("Two backbones have one name. Give each a name of its own.")
        given = {name: {} if name is b else b for name, b in zip(names, listed, strict=True)}
    if not given.keys() - {"crops"}:
        given = {DEFAULT_CHOICES["backbone"]: {}, **given}
    return {
        name: _merged(_choice("backbone", BACKBONES, name)().plain(), value)
        if isinstance(value, Mapping)
        else value
        for name, value in given.items()
    }


def _merged(defaults: Any, changes: Any) -> Any:
    """Lay `changes` over `defaults`. Settings for another class replace them."""
    if (
        not (isinstance(defaults, Mapping) and isinstance(changes, Mapping))
        or "_target_" in changes
    ):
        return changes
    return {**defaults, **{key: _merged(defaults.get(key), new) for key, new in changes.items()}}
