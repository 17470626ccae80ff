"""The typed settings: the only defaults, and the check of every group."""

import inspect
import re

import pytest
import torch
import yaml
from commands import finish, start
from pytorch_lightning import Trainer

from clean_anomaly import InputError, Settings
from clean_anomaly.config.command import CommandSettings
from clean_anomaly.config.methods import METHODS, AdagradSettings, AdamSettings
from clean_anomaly.config.trainer import TrainerSettings
from clean_anomaly.training.parts import factory


@pytest.mark.parametrize("method", METHODS)
def test_python_the_command_line_and_the_classes_have_the_same_defaults(cli, method):
    shown = yaml.safe_load(cli(f"method={method}", "--cfg", "job", "--resolve", bare=True).output)
    settings = Settings.of(method=method, dataset={"root": "data/folder"})
    assert {key: shown[key] for key in settings.plain().keys() & shown.keys()} == {
        key: value for key, value in settings.plain().items() if key not in ("method", "loss_name")
    }
    network = factory(settings.network).func(width=8)
    assert network.settings.items() >= settings.network.arguments().items()
    assert factory(settings.clusterer).func() == factory(settings.clusterer)()
    for name, value in vars(factory(settings.loss).func()).items():
        assert getattr(settings.loss, name) == (list(value) if name == "clusterings" else value)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methd": "paper"}, "methd is not a setting. Is it method?"),
        ({"max_steps": 5}, "Is it trainer.max_steps?"),
        ({"training": {"lr": 1}}, "Is it training.learning_rate?"),
        ({"alarms.folds": 0}, "write alarms.folds=… as alarms={'folds': …}"),
        ({"method": "papr"}, "method=papr is not one of best, paper"),
        ({"backbone": "xclp"}, "backbone=xclp is not one of regions"),
        ({"backbone": {"xclip": {"weight": "a"}}}, "Is it backbone.xclip.weights?"),
        ({"network": {"fc1": 1.5}}, "network.fc1=1.5 should be a valid integer"),
        ({"loss": {"name": "full", "alpha": "x"}}, "loss.alpha=x should be a valid number."),
        ({"dataset": {"name": "synthetic", "frames": 0}}, "dataset.frames=0 should be greater"),
        ({"seed": True}, "seed=True should be a number"),
        ({"validation": 30}, "validation=30 should be less than 1"),
    ],
)
def test_a_wrong_option_is_named(options, message):
    with pytest.raises(InputError, match=re.escape(message)):
        Settings.of(**options)


def test_a_wrong_setting_of_any_group_is_refused_before_torch_is_imported():
    wrong = ["network.fc1=x", "+loss.alpa=1", "clusterer.iterations=x", "+optimizer.weight_decy=1"]
    wrong += ["training.balanced=2", "+trainer.gradient_clip=1", "+dataset.rot=a", "watch.lag_s=0"]
    wrong += ["+backbone.xclip.wieghts=a", "extraction.workers=1.5", "alarms.folds=1"]
    wrong += ["violence.trees=x", "logger.frames=x"]
    (output,) = finish(start(*wrong, before=["-X", "importtime"]), status=1)
    assert "torch" not in {line.split("|")[-1].strip() for line in output.splitlines()}
    for key in (setting.lstrip("+").partition("=")[0] for setting in wrong):
        assert re.search(rf"(?m)^(Error: )?{key}[= ]", output), key


def test_a_key_of_one_s_own_is_taken_unless_it_looks_mistyped(cli, refusal):
    assert "smothing is not a setting. Is it smoothing?" in refusal("+smothing=3")
    assert "nowhere is not a folder" in refusal("+root=nowhere", "dataset.root=${root}")


@pytest.mark.parametrize("plus", ["", "+"])
def test_a_setting_without_its_group_is_refused(refusal, plus):
    assert "threshold is not a setting. Is it alarms.threshold" in refusal(f"{plus}threshold=0.7")
    assert "Is it checkpoint?" in refusal(f"{plus}model=model.ckpt")


def test_a_word_that_is_no_setting_is_refused_unseen(cli):
    with pytest.raises(SystemExit, match="Argument 3 is not NAME=VALUE") as stop:
        cli("task=predict", "input=a.mp4", "secret", bare=True)
    assert "secret" not in str(stop.value)


def test_a_setting_of_another_task_is_named(refusal, capsys):
    refusal("task=check", "input=videos")
    assert "input has no effect on task=check" in capsys.readouterr().out


def test_one_mask_needs_no_second_pair_of_brackets():
    assert Settings.of(masks=[0, 0, 0.3, 0.1]).masks == [[0, 0, 0.3, 0.1]]


@pytest.mark.parametrize(
    "choices", [[], ["method=rtfm", "dataset=mediaeval", "backbone=[c3d,timm]", "logger=csv"]]
)
def test_help_explains_every_setting(cli, capsys, choices):
    with pytest.raises(SystemExit):
        cli(*choices, "--help", bare=True)
    listed = re.findall(r"(?m)^  ([\w.]+)=\S*(.*)", capsys.readouterr().out)
    assert [key for key, meaning in listed if not meaning.strip()] == []
    hidden = {"method", "loss_name", "paper_scaling"}
    assert {key.partition(".")[0] for key, _ in listed} == {*CommandSettings.model_fields} - hidden


@pytest.mark.parametrize(
    ("group", "library"),
    [
        (TrainerSettings, Trainer),
        (AdamSettings, torch.optim.Adam),
        (AdagradSettings, torch.optim.Adagrad),
    ],
)
def test_a_library_s_arguments_are_all_known(group, library):
    assert {*inspect.signature(library).parameters} - {"params", "lr"} == {*group.model_fields}
